"""The streams of the KurrentDB double, in memory, and the server's rules for appending to them."""

import json
import time
from collections.abc import Sequence
from dataclasses import dataclass, field

NO_STREAM = -1
ANY = -2


@dataclass
class Event:
    id: str
    type: str
    data: bytes
    metadata: bytes
    revision: int = 0
    position: int = 0
    created_ticks: int = field(default_factory=lambda: time.time_ns() // 100)


@dataclass
class Append:
    stream: str
    expected: int
    events: list[Event]


@dataclass
class ConflictError(Exception):
    stream: str
    expected: int
    actual: int


class Database:
    def __init__(self) -> None:
        self._streams: dict[str, list[Event]] = {}
        self._end = 0
        self._copy: dict[str, list[Event]] = {}

    def copy(self) -> None:
        self._copy = {stream: list(events) for stream, events in self._streams.items()}

    def go_back_to_copy(self) -> None:
        self._streams = self._copy

    def last_revision(self, stream: str) -> int:
        return len(self._streams.get(stream, [])) - 1

    def append(self, appends: Sequence[Append]) -> int:
        """Writes to every stream or to none, and returns the position of the last event."""
        if all(self._is_repeat(append) for append in appends):
            last = appends[-1]
            return self._streams[last.stream][last.expected + len(last.events)].position
        for append in appends:
            actual = self.last_revision(append.stream)
            if append.expected not in (ANY, actual):
                raise ConflictError(append.stream, append.expected, actual)
        for append in appends:
            stream = self._streams.setdefault(append.stream, [])
            for event in append.events:
                # Positions are offsets into a file, so they are far from consecutive.
                self._end += 100 + len(event.data) + len(event.metadata)
                event.revision, event.position = len(stream), self._end
                stream.append(event)
        return self._end

    def read(self, stream: str, start: int | None, count: int, *, backwards: bool) -> list[Event]:
        """Up to `count` events from the revision `start`, or from the end if that is None."""
        events, first = self._streams[stream], self._truncated_before(stream)
        if backwards:
            stop = len(events) if start is None else min(start + 1, len(events))
            return events[max(first, stop - count) : stop][::-1]
        first = len(events) if start is None else max(first, start)
        return events[first : first + count]

    def would_keep(self, text: bytes) -> bool:
        """Whether `text` would outlast a scavenge, which spares the last event of every stream."""
        return any(
            text in event.data or text in event.metadata
            for stream, events in self._streams.items()
            for event in events[min(self._truncated_before(stream), len(events) - 1) :]
        )

    def _truncated_before(self, stream: str) -> int:
        settings = self._streams.get(f"$${stream}")
        return int(json.loads(settings[-1].data).get("$tb", 0)) if settings else 0

    def _is_repeat(self, append: Append) -> bool:
        """Only ids are compared, never data."""
        start = append.expected + 1
        stored = self._streams.get(append.stream, [])[start : start + len(append.events)]
        return start >= 0 and [e.id for e in stored] == [e.id for e in append.events]
