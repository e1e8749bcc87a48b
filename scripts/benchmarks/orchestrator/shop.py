"""A Ciranda shop under test: its data, its commands and its running server."""

import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from . import tools
from .load import PRICE, SKUS, Load, Trial
from .processes import Finished, Process, ask, request, require, run, running, wait_until

SANDBOX = {"CIRANDA_GATEWAY": "sandbox"}


@dataclass(frozen=True)
class Server:
    binary: Path
    process: Process
    port: int
    seconds_to_ready: float
    flush_count: Path

    def ask(self, path: str, body: object = None) -> dict[str, Any]:
        return ask(self.port, f"/v1/{path}", body)

    def milliseconds(self, path: str, body: object = None) -> float:
        """How long one request takes, from connecting to the answer's last byte."""
        started = time.monotonic()
        status, answer = request(self.port, f"/v1/{path}", body)
        elapsed = time.monotonic() - started
        require(status in (200, 202), f"{path} answered {status}: {answer[:300]!r}")
        return 1000 * elapsed

    def command(self, *arguments: str | Path) -> Finished:
        return run([self.binary, *arguments, f"--server=http://127.0.0.1:{self.port}"])

    def settle(self) -> None:
        wait_until("the shop to be idle", lambda: self.ask("status")["idle"])

    def stock(self, skus: int = SKUS) -> None:
        Load(count=skus).send("stock", self.port)
        self.settle()

    def sales(self, column: str) -> int:
        return sum(day[column] for day in self.ask("reports/sales?limit=1000")["items"])

    def paid_orders(self) -> int:
        return self.sales("paid") // PRICE

    def expect_paid(self, orders: int) -> None:
        self.settle()
        require(self.paid_orders() == orders, f"{orders} orders were accepted, but {self.paid_orders()} paid")

    def flushes(self) -> int:
        return int.from_bytes(self.flush_count.read_bytes(), sys.byteorder)

    def trial(self, kind: str, load: Load) -> Trial:
        flushes, cpu = self.flushes(), self.process.cpu_seconds()
        summary = load.send(kind, self.port)
        self.settle()
        cpu = self.process.cpu_seconds() - cpu
        return Trial(summary, self.flushes() - flushes, cpu, self.process.peak_mib())


@dataclass(frozen=True)
class Shop:
    binary: Path
    folder: Path
    stores: Mapping[str, str] = field(default_factory=dict)

    @contextmanager
    def serve(self, *flags: str, variables: Mapping[str, str] | None = None) -> Iterator[Server]:
        place = [f"--data={self.folder}", "--listen=127.0.0.1:0"]
        with tools.scratch() as scratch:
            count = scratch / "flushes"
            count.write_bytes(bytes(8))
            counter = {"LD_PRELOAD": str(tools.BUILT / "libflush_counter.so"), "FLUSH_COUNT_FILE": str(count)}
            started = time.monotonic()
            environment = {**SANDBOX, **self.stores, **counter, **(variables or {})}
            with running([self.binary, "serve", *place, *flags], environment) as process:
                port = process.announced_port()
                wait_until("the server to be ready", lambda: request(port, "/readyz")[0] == 200, 120)
                try:
                    yield Server(self.binary, process, port, time.monotonic() - started, count)
                finally:
                    process.check()

    def log_bytes(self) -> int:
        """Of the log's files and its index. The shop must be stopped."""
        files = [*self.folder.glob("log.sqlite*"), *self.folder.glob("log-index/*")]
        return sum(file.stat().st_size for file in files)

    def command(self, name: str, *arguments: Path) -> Finished:
        """Runs a command that opens the log itself."""
        log = self.stores.get("CIRANDA_LOG")
        store = f"--log={log}" if log else f"--data={self.folder}"
        return run([self.binary, name, store, *arguments], sample_memory=True)
