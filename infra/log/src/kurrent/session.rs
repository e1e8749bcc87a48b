//! `AppendSession`, the atomic append to several streams, which the official Rust client lacks.
//! Only the fields that are used here are declared.

use std::collections::BTreeMap;

use kurrentdb::Endpoint;
use prost::Message;
use tonic::codec::ProstCodec;
use tonic::metadata::AsciiMetadataValue;
use tonic::transport::Channel;
use tonic::{Code, Request, Status};
use uuid::Uuid;

use crate::store::signed;

const PATH: &str = "/kurrentdb.protocol.v2.streams.StreamsService/AppendSession";
const FORMAT_JSON: i32 = 1;
const ANY_REVISION: i64 = -2;

/// A session's events for one stream. It may name each stream once.
#[derive(Clone, PartialEq, Message)]
pub(super) struct AppendRequest {
    #[prost(string, tag = "1")]
    stream: String,
    #[prost(message, repeated, tag = "2")]
    pub records: Vec<AppendRecord>,
    #[prost(sint64, optional, tag = "3")]
    expected_revision: Option<i64>,
}

#[derive(Clone, PartialEq, Message)]
pub(super) struct AppendRecord {
    #[prost(string, optional, tag = "1")]
    record_id: Option<String>,
    /// Readers get these back as the event's metadata, a JSON object.
    #[prost(btree_map = "string, message", tag = "2")]
    pub properties: BTreeMap<String, prost_types::Value>,
    #[prost(message, optional, tag = "3")]
    schema: Option<SchemaInfo>,
    #[prost(string, tag = "4")]
    data: String,
}

#[derive(Clone, PartialEq, Message)]
struct SchemaInfo {
    #[prost(int32, tag = "1")]
    format: i32,
    #[prost(string, tag = "2")]
    name: String,
}

/// `google.rpc.Status`, in which the server says what kind of failure it reports.
#[derive(Clone, PartialEq, Message)]
struct RichStatus {
    #[prost(message, repeated, tag = "3")]
    details: Vec<prost_types::Any>,
}

/// `kurrent.rpc.NotLeaderNodeErrorDetails`.
#[derive(Clone, PartialEq, Message)]
struct NotLeaderDetails {
    #[prost(message, optional, tag = "1")]
    current_leader: Option<NodeInfo>,
}

#[derive(Clone, PartialEq, Message)]
struct NodeInfo {
    #[prost(string, tag = "1")]
    host: String,
    #[prost(uint32, tag = "2")]
    port: u32,
}

impl AppendRequest {
    /// Appends to a stream only if it has had `length` events, or regardless if that is `None`.
    pub fn new(stream: String, length: Option<u64>, records: Vec<AppendRecord>) -> Self {
        // Revisions count from 0, and -1 says that the stream is absent.
        let revision = |length| signed(length) - 1;
        Self { stream, records, expected_revision: Some(length.map_or(ANY_REVISION, revision)) }
    }
}

impl AppendRecord {
    pub fn json(id: Uuid, kind: &str, data: String) -> Self {
        let schema = Some(SchemaInfo { format: FORMAT_JSON, name: kind.into() });
        Self { record_id: Some(id.to_string()), properties: BTreeMap::new(), schema, data }
    }
}

/// Why a session did not succeed, sorted by what the caller does next.
pub(super) enum Failure {
    /// Some stream was not as expected, and nothing was written.
    Conflict(String),
    /// Nothing was written, and trying again will not help.
    Refused(String),
    /// The node is a follower, and names this endpoint as its leader.
    NotLeader(Endpoint),
    Unknown(String),
}

impl From<Status> for Failure {
    fn from(status: Status) -> Self {
        let details = RichStatus::decode(status.details()).unwrap_or_default().details;
        if let Some(leader) = details.iter().find_map(leader_in) {
            return Self::NotLeader(leader);
        }
        let says = |kind: &str| details.iter().any(|detail| detail.type_url.contains(kind));
        let message = format!("KurrentDB answered {:?}: {}", status.code(), status.message());
        match status.code() {
            _ if says("StreamRevisionConflict") => Self::Conflict(message),
            _ if says("SizeExceeded") || says("StreamTombstoned") => Self::Refused(message),
            Code::InvalidArgument
            | Code::PermissionDenied
            | Code::Unauthenticated
            | Code::Unimplemented => Self::Refused(message),
            _ => Self::Unknown(message),
        }
    }
}

fn leader_in(detail: &prost_types::Any) -> Option<Endpoint> {
    let value = detail.type_url.contains("NotLeaderNode").then_some(&detail.value[..])?;
    let NodeInfo { host, port } = NotLeaderDetails::decode(value).ok()?.current_leader?;
    Some(Endpoint { host, port })
}

pub(super) async fn send(
    channel: Channel,
    authorization: Option<AsciiMetadataValue>,
    appends: Vec<AppendRequest>,
) -> Result<(), Failure> {
    let mut request = Request::new(futures_util::stream::iter(appends));
    request.metadata_mut().insert("requires-leader", AsciiMetadataValue::from_static("true"));
    if let Some(authorization) = authorization {
        request.metadata_mut().insert("authorization", authorization);
    }
    let mut grpc = tonic::client::Grpc::new(channel);
    grpc.ready().await.map_err(|error| Failure::Unknown(error.to_string()))?;
    let path = PATH.parse().map_err(|_| Failure::Refused(format!("{PATH} is not a path")))?;
    // The answer repeats what the sender already knows, so it is read as an empty message.
    grpc.client_streaming(request, path, ProstCodec::<AppendRequest, ()>::default()).await?;
    Ok(())
}
