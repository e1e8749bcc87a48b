"""The gRPC services of the KurrentDB double, on the classes that the official client generates."""

import base64
import contextlib
import json
import re
import uuid
from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import Any, NoReturn

import grpc
from database import ANY, NO_STREAM, Append, ConflictError, Database, Event
from faults import Fault, Faults
from google.protobuf import any_pb2, json_format
from google.protobuf.message import Message
from google.rpc import status_pb2  # type: ignore[import-untyped]
from kurrentdbclient.protos.kurrent.rpc.errors_pb2 import NotLeaderNodeErrorDetails
from kurrentdbclient.protos.v1 import shared_pb2, streams_pb2, streams_pb2_grpc
from kurrentdbclient.protos.v2.streams import errors_pb2
from kurrentdbclient.protos.v2.streams import streams_pb2 as v2
from kurrentdbclient.protos.v2.streams import streams_pb2_grpc as v2_grpc

TYPE_NAME = re.compile(r"[a-zA-Z0-9_.-]+")
Context = grpc.aio.ServicerContext[Any, Any]
Code = grpc.StatusCode


@dataclass
class Node:
    database: Database
    faults: Faults
    user: str | None
    leader_port: int | None = None  # Set while this node is a follower.

    async def admit(self, context: Context) -> None:
        if self.user:
            wanted = ("authorization", f"Basic {base64.b64encode(self.user.encode()).decode()}")
            if wanted not in tuple(context.invocation_metadata() or ()):
                await context.abort(Code.UNAUTHENTICATED, "Unauthenticated")


class Streams(streams_pb2_grpc.StreamsServicer):
    """The first protocol: reading one stream, and appending to one."""

    def __init__(self, node: Node) -> None:
        self._node = node

    async def _admit(self, context: Context) -> None:
        await self._node.admit(context)
        port = self._node.leader_port
        if port and ("requires-leader", "true") in tuple(context.invocation_metadata() or ()):
            leader = (("leader-endpoint-host", "127.0.0.1"), ("leader-endpoint-port", str(port)))
            await context.abort(Code.NOT_FOUND, "Not the leader", (("exception", "not-leader"), *leader))

    async def Read(
        self, request: streams_pb2.ReadReq, context: Context
    ) -> AsyncIterator[streams_pb2.ReadResp]:
        await self._admit(context)
        options, database = request.options, self._node.database
        if not (options.HasField("stream") and options.HasField("count")):
            await context.abort(Code.UNIMPLEMENTED, "The double has no $all and no subscriptions")
        identifier = options.stream.stream_identifier
        name = identifier.stream_name.decode()
        if options.count == 0 or options.stream.revision >= 1 << 63:
            await context.abort(Code.INVALID_ARGUMENT, "The count or the revision is out of range")
        if database.last_revision(name) == NO_STREAM:
            missing = streams_pb2.ReadResp.StreamNotFound(stream_identifier=identifier)
            yield streams_pb2.ReadResp(stream_not_found=missing)
            return
        start = None if options.stream.HasField("end") else options.stream.revision
        backwards = options.read_direction == streams_pb2.ReadReq.Options.Backwards
        for event in database.read(name, start, options.count, backwards=backwards):
            yield _read_response(identifier, event)
        if options.control_option.compatibility >= 1:
            yield streams_pb2.ReadResp(last_stream_position=database.last_revision(name))

    async def Append(
        self, requests: AsyncIterator[streams_pb2.AppendReq], context: Context
    ) -> streams_pb2.AppendResp:
        await self._admit(context)
        first, *rest = [request async for request in requests]
        name = first.options.stream_identifier.stream_name.decode()
        if name.startswith("$$") and self._node.faults.metadata_denied:
            await context.abort(Code.PERMISSION_DENIED, "Access Denied")
        state = first.options.WhichOneof("expected_stream_revision") or "any"
        expected = {"revision": first.options.revision, "no_stream": NO_STREAM, "any": ANY}[state]
        events = [
            Event(_uuid(sent.id), sent.metadata["type"], sent.data, sent.custom_metadata)
            for sent in (request.proposed_message for request in rest)
        ]
        response = streams_pb2.AppendResp()
        try:
            position = self._node.database.append([Append(name, expected, events)])
        except ConflictError as conflict:
            _describe(conflict, response.wrong_expected_version)
        else:
            response.success.current_revision = self._node.database.last_revision(name)
            response.success.position.commit_position = position
            response.success.position.prepare_position = position
        return response


class Sessions(v2_grpc.StreamsServiceServicer):
    """The second protocol: appending to several streams at once."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._late: list[Append] | None = None

    async def AppendSession(
        self, requests: AsyncIterator[v2.AppendRequest], context: Context
    ) -> v2.AppendSessionResponse:
        await self._node.admit(context)
        appends = await _validated(requests, context)
        if port := self._node.leader_port:
            leader = NotLeaderNodeErrorDetails.NodeInfo(host="127.0.0.1", port=port)
            redirect = NotLeaderNodeErrorDetails(current_leader=leader)
            await _fail(context, Code.FAILED_PRECONDITION, "Not the leader", redirect)
        database, faults = self._node.database, self._node.faults
        late, self._late = self._late, None
        if late:
            with contextlib.suppress(ConflictError):
                database.append(late)

        fault = faults.for_next_session()
        if fault is Fault.LAND_LATE:
            self._late = appends
            await context.abort(Code.DEADLINE_EXCEEDED, "Timed out while waiting for commit")
        if fault:
            faults.cut_connections()
        if fault is Fault.LOSE_REQUEST:
            await context.abort(Code.UNAVAILABLE, "Nobody hears this")
        try:
            response = v2.AppendSessionResponse(position=database.append(appends))
        except ConflictError as conflict:
            detail = errors_pb2.StreamRevisionConflictErrorDetails(
                stream=conflict.stream,
                expected_revision=conflict.expected,
                actual_revision=conflict.actual,
            )
            await _fail(context, Code.FAILED_PRECONDITION, f"Conflict on {detail.stream!a}", detail)
        for append in appends:
            revision = database.last_revision(append.stream)
            response.output.add(stream=append.stream, stream_revision=revision)
        return response


def features(version: str) -> grpc.GenericRpcHandler:
    """The Python client has no classes for this service. Its answer's field 2 is the version."""

    async def supported_methods(_request: bytes, _context: Context) -> bytes:
        return bytes([2 << 3 | 2, len(version)]) + version.encode()

    return grpc.method_handlers_generic_handler(
        "event_store.client.server_features.ServerFeatures",
        {"GetSupportedMethods": grpc.unary_unary_rpc_method_handler(supported_methods)},
    )


async def _validated(requests: AsyncIterator[v2.AppendRequest], context: Context) -> list[Append]:
    # The server compares the names in a session without regard to case.
    appends: dict[str, Append] = {}
    async for request in requests:
        if request.stream.upper() in appends:
            detail = errors_pb2.StreamAlreadyInAppendSessionErrorDetails(stream=request.stream)
            await _fail(context, Code.ABORTED, f"{request.stream!a} is named twice", detail)
        if not request.records or not all(
            TYPE_NAME.fullmatch(record.schema.name) and record.schema.format for record in request.records
        ):
            await context.abort(Code.INVALID_ARGUMENT, "A request lacks records or their schema")
        expected = request.expected_revision if request.HasField("expected_revision") else ANY
        events = [_event(record) for record in request.records]
        appends[request.stream.upper()] = Append(request.stream, expected, events)
    if not appends:
        await context.abort(Code.FAILED_PRECONDITION, "The session is empty")
    return list(appends.values())


def _event(record: v2.AppendRecord) -> Event:
    """Readers of the first protocol get a record's properties as JSON, and some of the server's."""
    metadata = {key: json_format.MessageToDict(value) for key, value in record.properties.items()}
    text = json.dumps({**metadata, "$schema.name": record.schema.name}).encode()
    return Event(str(uuid.UUID(record.record_id)), record.schema.name, record.data, text)


def _uuid(sent: shared_pb2.UUID) -> str:
    high, low = sent.structured.most_significant_bits, sent.structured.least_significant_bits
    return sent.string or str(uuid.UUID(int=(high % 2**64) << 64 | low % 2**64))


def _read_response(stream: shared_pb2.StreamIdentifier, event: Event) -> streams_pb2.ReadResp:
    recorded = streams_pb2.ReadResp.ReadEvent.RecordedEvent(
        id=shared_pb2.UUID(string=event.id),
        stream_identifier=stream,
        stream_revision=event.revision,
        prepare_position=event.position,
        commit_position=event.position,
        metadata={
            "type": event.type,
            "content-type": "application/json",
            "created": str(event.created_ticks),
        },
        custom_metadata=event.metadata,
        data=event.data,
    )
    found = streams_pb2.ReadResp.ReadEvent(event=recorded, commit_position=event.position)
    return streams_pb2.ReadResp(event=found)


def _describe(conflict: ConflictError, wrong: streams_pb2.AppendResp.WrongExpectedVersion) -> None:
    if conflict.actual == NO_STREAM:
        wrong.current_no_stream.SetInParent()
    else:
        wrong.current_revision = conflict.actual
    if conflict.expected == NO_STREAM:
        wrong.expected_no_stream.SetInParent()
    else:
        wrong.expected_revision = conflict.expected


async def _fail(context: Context, code: grpc.StatusCode, message: str, detail: Message) -> NoReturn:
    packed = any_pb2.Any()
    packed.Pack(detail)
    status = status_pb2.Status(code=code.value[0], message=message, details=[packed])
    await context.abort(code, message, (("grpc-status-details-bin", status.SerializeToString()),))
