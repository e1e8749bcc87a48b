"""One trial of cqrs-es on PostgreSQL."""

from dataclasses import dataclass

from . import stack, tools
from .load import Load, Summary, Trial, flawless
from .processes import run


@dataclass(frozen=True)
class Settings:
    """The defaults are the best that `scripts/bench cqrs-settings` found."""

    pool: int = 32
    snapshot_every: int = 0
    threads: int = 2


def trial(load: Load, settings: Settings) -> Trial:
    with stack.started("postgres") as servers:
        flags = [f"--pool={settings.pool}", f"--snapshot-every={settings.snapshot_every}", *load.flags()]
        command = [str(tools.BUILT / "cqrs-peer"), servers.settings()["CIRANDA_LOG"], *flags]
        output = run(command, {"TOKIO_WORKER_THREADS": str(settings.threads)}).output
        return Trial(flawless(Summary.parse(output)), servers.flushes())
