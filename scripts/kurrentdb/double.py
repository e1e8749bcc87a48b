"""A stand-in for KurrentDB, for tests. It keeps its streams in memory, and listens on loopback.

It prints its port, and then answers each line of its input with one line, until that input ends:

  lose-request, lose-reply, land-late   befall the next append session
  every N                               one of those befalls every Nth session; 0 stops it
  injected                              how many sessions have failed so
  down, up                              drop every connection and refuse more; accept them again
  elect                                 a new node leads, with the same data; down spares it
  deny-metadata, allow-metadata         forbid or permit truncating
  copy, go-back                         remember the streams; lose all that came since
  would-keep TEXT                       whether TEXT would outlast a scavenge
"""

import argparse
import asyncio
import functools
import json
import sys
from pathlib import Path

import grpc
from database import Database
from faults import Fault, Faults
from kurrentdbclient.protos.v1 import streams_pb2_grpc
from kurrentdbclient.protos.v2.streams import streams_pb2_grpc as v2_grpc
from services import Node, Sessions, Streams, features

MESSAGE_BYTES_MAX = 16 << 20


def obey(node: Node, line: str) -> object:
    faults = node.faults
    command, _, argument = line.strip().partition(" ")
    match command:
        case "injected":
            return faults.injected
        case "would-keep":
            return node.database.would_keep(argument.encode())
        case "copy":
            node.database.copy()
        case "go-back":
            node.database.go_back_to_copy()
        case "every":
            faults.every = int(argument)
        case "down":
            faults.down = True
            faults.cut_connections()
        case "up":
            faults.down = False
        case "deny-metadata" | "allow-metadata":
            faults.metadata_denied = command == "deny-metadata"
        case _:
            faults.queued.append(Fault(command))
    return None


async def start(node: Node, version: str, tls: tuple[bytes, bytes] | None) -> tuple[grpc.aio.Server, int]:
    server = grpc.aio.server(
        handlers=[features(version)],
        options=[("grpc.max_receive_message_length", MESSAGE_BYTES_MAX), ("grpc.so_reuseport", 0)],
    )
    streams_pb2_grpc.add_StreamsServicer_to_server(Streams(node), server)
    if tuple(map(int, version.split("."))) >= (25, 1):
        v2_grpc.add_StreamsServiceServicer_to_server(Sessions(node), server)
    if tls:
        port = server.add_secure_port("127.0.0.1:0", grpc.ssl_server_credentials([tls]))
    else:
        port = server.add_insecure_port("127.0.0.1:0")
    await server.start()
    return server, port


async def serve(version: str, user: str | None, tls: tuple[bytes, bytes] | None) -> None:
    node = Node(Database(), Faults(), user)
    server, port = await start(node, version, tls)
    running = [(node, server)]
    relay = await asyncio.start_server(functools.partial(node.faults.relay, port), "127.0.0.1", 0)
    print(relay.sockets[0].getsockname()[1], flush=True)
    while line := await asyncio.to_thread(sys.stdin.readline):
        if line.strip() == "elect":
            leader = Node(node.database, node.faults, user)
            server, port = await start(leader, version, tls)
            for follower, _ in running:
                follower.leader_port = port
            running.append((leader, server))
            print(port, flush=True)
        else:
            print(json.dumps(obey(node, line)), flush=True)
    relay.close()
    node.faults.cut_connections()
    for _, server in running:
        await server.stop(grace=None)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--version", default="26.0.3", help="the version to report")
    parser.add_argument("--user", metavar="NAME:PASSWORD", help="admit only this user")
    parser.add_argument("--tls", nargs=2, type=Path, metavar=("KEY", "CERTIFICATE"))
    given = parser.parse_args()
    tls = (given.tls[0].read_bytes(), given.tls[1].read_bytes()) if given.tls else None
    asyncio.run(serve(given.version, given.user, tls))


if __name__ == "__main__":
    main()
