//! The connection string.

use base64::Engine;
use kurrentdb::{ClientSettings, ClientSettingsParseError, Endpoint, NodePreference};
use serde::Deserialize;
use tonic::metadata::AsciiMetadataValue;
use tonic::transport::{Certificate, ClientTlsConfig, Identity};

use crate::StoreError;

/// The one option that is Ciranda's own.
const STREAM_PREFIX: &str = "streamPrefix";

#[derive(Clone)]
pub(super) struct Settings {
    pub client: ClientSettings,
    url: String,
    pub stream_prefix: String,
    /// The client does not expose its connection, so appends open their own with these settings.
    pub tls: Option<ClientTlsConfig>,
    pub authorization: Option<AsciiMetadataValue>,
}

impl Settings {
    pub fn parse(url: &str) -> Result<Self, StoreError> {
        let (address, options) = url.split_once('?').unwrap_or((url, ""));
        let (mut stream_prefix, mut others) = ("", Vec::new());
        for option in options.split('&') {
            match option.split_once('=') {
                Some((name, value)) if name.eq_ignore_ascii_case(STREAM_PREFIX) => {
                    stream_prefix = value;
                }
                _ => others.push(option),
            }
        }
        if !stream_prefix.chars().all(|c| c.is_ascii_alphanumeric() || "_.".contains(c)) {
            return Err(refused(format!("{STREAM_PREFIX} may hold letters, digits, _ and . only")));
        }
        let client: ClientSettings =
            format!("{address}?{}", others.join("&")).parse().map_err(unparsable)?;
        if client.node_preference() != NodePreference::Leader {
            return Err(refused("nodePreference must be leader, because a follower may lag"));
        }
        Ok(Self {
            stream_prefix: stream_prefix.into(),
            tls: client.is_secure_mode_enabled().then(|| tls(&client)).transpose()?,
            authorization: authorization(&client)?,
            client,
            url: url.into(),
        })
    }

    /// The same login and options, for one node.
    pub fn at(&self, Endpoint { host, port }: &Endpoint) -> Result<Self, StoreError> {
        let (address, options) = self.url.split_once('?').unwrap_or((&self.url, ""));
        let authority = address.split_once("://").map_or(address, |(_, rest)| rest);
        let login = authority.rfind('@').map_or("", |at| &authority[..=at]);
        let host = host.trim_matches(['[', ']']);
        // Other characters could add options to the string.
        if !host.chars().all(|c| c.is_ascii_alphanumeric() || ".-_:".contains(c)) {
            return Err(StoreError::Unavailable(format!("KurrentDB names {host:?} as its leader")));
        }
        let host = if host.contains(':') { format!("[{host}]") } else { host.into() };
        Self::parse(&format!("kurrentdb://{login}{host}:{port}?{options}"))
    }
}

fn tls(client: &ClientSettings) -> Result<ClientTlsConfig, StoreError> {
    if !client.is_tls_certificate_verification_enabled() {
        return Err(refused("tlsVerifyCert=false is not supported: give tlsCaFile instead"));
    }
    let read = |path: &String| std::fs::read(path).map_err(|e| refused(format!("{path}: {e}")));
    let tls = match client.tls_ca_file() {
        Some(path) => ClientTlsConfig::new().ca_certificate(Certificate::from_pem(read(path)?)),
        None => ClientTlsConfig::new().with_native_roots(),
    };
    Ok(match client.user_certificate() {
        Some((certificate, key)) => {
            tls.identity(Identity::from_pem(read(certificate)?, read(key)?))
        }
        None => tls,
    })
}

fn authorization(client: &ClientSettings) -> Result<Option<AsciiMetadataValue>, StoreError> {
    /// The client shows the credentials that it parsed only by serialising them.
    #[derive(Deserialize)]
    struct User {
        login: Vec<u8>,
        password: Vec<u8>,
    }
    let Some(user) = client.default_authenticated_user() else { return Ok(None) };
    let User { login, password } =
        serde_json::to_value(user).and_then(serde_json::from_value).map_err(refused)?;
    let encoded = base64::prelude::BASE64_STANDARD.encode([login, password].join(&b':'));
    format!("Basic {encoded}").parse().map(Some).map_err(refused)
}

/// Shows the cause if there is one, because the client's message then quotes the password.
fn unparsable(error: ClientSettingsParseError) -> StoreError {
    error.error().map_or_else(|| refused(error.message()), refused)
}

fn refused(cause: impl std::fmt::Display) -> StoreError {
    StoreError::Unusable(format!("in the KurrentDB connection string, {cause}"))
}
