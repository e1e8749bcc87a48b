"""Runs the load generator, and holds what a run under load measured."""

import json
from dataclasses import dataclass

from . import tools
from .processes import Command, require, run

SKUS = 1000
PRICE = 1000


@dataclass(frozen=True)
class Summary:
    rate: float
    p50_ms: float
    p99_ms: float
    succeeded: int
    failures: dict[str, int]

    @staticmethod
    def parse(output: str) -> "Summary":
        return Summary(**json.loads(output))


@dataclass(frozen=True)
class Trial:
    """A summary with what it cost the server. Costs that were not measured are zero."""

    summary: Summary
    flushes: int = 0
    cpu_seconds: float = 0
    peak_mib: float = 0


@dataclass(frozen=True)
class Load:
    """The generator's options: see `load --help`."""

    seconds: float | None = None
    warm_up: float | None = None
    count: int | None = None
    rate: float | None = None
    clients: int = 64
    skus: int = SKUS
    first_sku: int = 0
    units: int | None = None
    seed: int = 0
    among: int | None = None
    unpaid: bool = False
    backorder: bool = False

    def flags(self) -> list[str]:
        given = {name.replace("_", "-"): value for name, value in vars(self).items() if value}
        return [f"--{name}" if value is True else f"--{name}={value}" for name, value in given.items()]

    def command(self, kind: str, port: int) -> Command:
        return [tools.BUILT / "load", kind, f"--port={port}", *self.flags()]

    def send(self, kind: str, port: int) -> Summary:
        """Sends the load, all of which must succeed."""
        return flawless(Summary.parse(run(self.command(kind, port)).output))


def flawless(summary: Summary) -> Summary:
    require(not summary.failures, f"{summary.succeeded} succeeded, but these failed: {summary.failures}")
    require(summary.rate > 0, "nothing was done after the warm-up")
    return summary
