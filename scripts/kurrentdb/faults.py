"""What can go wrong between a client and the KurrentDB double."""

import asyncio
import contextlib
import itertools
from collections import deque
from enum import Enum


class Fault(Enum):
    """What may befall one append session."""

    LOSE_REQUEST = "lose-request"  # The connection drops, and nothing is written.
    LOSE_REPLY = "lose-reply"  # It is written, and then the connection drops.
    LAND_LATE = "land-late"  # It times out, and is written just before the next session.


class Faults:
    """Says which sessions fail, and relays every connection so that it can cut them."""

    def __init__(self) -> None:
        self.queued: deque[Fault] = deque()
        self.every = 0
        self.injected = 0
        self.down = False
        self.metadata_denied = False
        self._sessions = 0
        self._rotation = itertools.cycle(Fault)
        self._open: set[asyncio.StreamWriter] = set()

    def for_next_session(self) -> Fault | None:
        self._sessions += 1
        if self.every and self._sessions % self.every == 0:
            self.queued.append(next(self._rotation))
        if not self.queued:
            return None
        self.injected += 1
        return self.queued.popleft()

    def cut_connections(self) -> None:
        for writer in self._open:
            writer.transport.abort()

    async def relay(self, port: int, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        if self.down:
            writer.transport.abort()
            return
        self._open.add(writer)
        try:
            server_reader, server_writer = await asyncio.open_connection("127.0.0.1", port)
            await asyncio.gather(_pump(reader, server_writer), _pump(server_reader, writer))
        finally:
            self._open.discard(writer)


async def _pump(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with contextlib.closing(writer), contextlib.suppress(OSError):
        while chunk := await reader.read(1 << 18):
            writer.write(chunk)
            await writer.drain()
