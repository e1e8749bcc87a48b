"""Fresh PostgreSQL and Kafka servers for one trial, apart from any stack that is already up."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from . import tools
from .processes import require, run


@dataclass(frozen=True)
class Stack:
    folder: Path

    def call(self, *arguments: str) -> str:
        return run([tools.CHECKOUT / "scripts/stack", *arguments], {"STACK_DIR": str(self.folder)}).output

    def settings(self) -> dict[str, str]:
        exported = dict(word.split("=", 1) for word in shlex.split(self.call("env")) if "=" in word)
        return {k: v for k, v in exported.items() if k in ("CIRANDA_LOG", "CIRANDA_VIEWS", "CIRANDA_KAFKA")}

    def query(self, sql: str) -> str:
        return self.call("psql", "-XAtc", sql).strip()

    def flushes(self) -> int:
        """Complete once the clients have left. Zero from PostgreSQL 18, which lacks the column."""
        return int(self.query("SELECT to_json(wal) ->> 'wal_sync' FROM pg_stat_wal wal") or 0)


@contextmanager
def started(*servers: str) -> Iterator[Stack]:
    with tools.scratch() as folder:
        stack = Stack(folder)
        try:
            stack.call("up", *servers)
            flushing = stack.query("SELECT current_setting('fsync'), current_setting('synchronous_commit')")
            require(flushing == "on|on", "PostgreSQL does not flush its commits")
            yield stack
        finally:
            stack.call("down")
