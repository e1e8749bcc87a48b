"""What the rows share: the options, fresh shops, and the filled shops that take minutes to make."""

import json
import shutil
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from . import tools
from .load import SKUS, Load, Trial
from .processes import Finished
from .shop import Server, Shop

T = TypeVar("T")

FILL_SEED = 1


@dataclass(frozen=True)
class Filled:
    """A shop of paid orders, whose ids come from FILL_SEED, but for a few placed before `opening_time`."""

    shop: Shop
    events_per_order: float
    opening_time: str
    replays: list[Finished] = field(default_factory=list)


@dataclass
class Bench:
    binary: Path | None
    runs: int
    seconds: float | None
    orders: int
    rate: float | None
    peers: bool
    audit: bool
    keep: bool
    cleanup: ExitStack
    filled_shops: dict[int, Filled] = field(default_factory=dict)
    trials: dict[tuple[str, Load], list[Trial]] = field(default_factory=dict)

    def load(self, skus: int = SKUS, usual_seconds: float = 30) -> Load:
        return Load(seconds=self.seconds or usual_seconds, warm_up=1, skus=skus)

    def repeat(self, measure: Callable[[], T]) -> list[T]:
        return [measure() for _ in range(self.runs)]

    def in_turn(self, load: Load, systems: Mapping[str, Callable[[Load], Trial]]) -> list[list[Trial]]:
        """Alternates the systems, so that the machine's moods fall on all, and measures none twice."""
        trials = [self.trials.setdefault((name, load), []) for name in systems]
        for done in range(self.runs):
            for measured, measure in zip(trials, systems.values(), strict=True):
                if len(measured) == done:
                    measured.append(measure(load))
        return trials

    def shop(self, folder: Path, stores: Mapping[str, str] | None = None) -> Shop:
        return Shop(self.binary or tools.ciranda(), folder, stores or {})

    def check(self, shop: Shop) -> None:
        if self.audit:
            shop.command("audit")

    @contextmanager
    def fresh_shop(self, stores: Mapping[str, str] | None = None) -> Iterator[Shop]:
        with tools.scratch() as folder:
            shop = self.shop(folder / "shop", stores)
            yield shop
            self.check(shop)

    def filled(self, orders: int) -> Filled:
        if orders not in self.filled_shops:
            self.filled_shops[orders] = self._find_or_fill(orders)
        return self.filled_shops[orders]

    def _find_or_fill(self, orders: int) -> Filled:
        folder = (
            tools.CACHE / f"filled-{orders}" if self.keep else self.cleanup.enter_context(tools.scratch())
        )
        shop, facts = self.shop(folder / "shop"), folder / "facts.json"
        if not facts.exists():
            print(f"  filling a shop with {orders:,} orders", file=sys.stderr)
            shutil.rmtree(shop.folder, ignore_errors=True)
            folder.mkdir(exist_ok=True)
            with shop.serve() as server:
                server.stock()
                facts.write_text(json.dumps(_fill(server, orders)))
        return Filled(shop, *json.loads(facts.read_text()))


def _fill(server: Server, orders: int) -> tuple[float, str]:
    # Positions are opaque, so events are counted on a few orders, which are all alike.
    few, stocked = 20, server.ask("status")["head"]
    Load(count=few).send("buy", server.port)
    server.settle()
    events = server.ask(f"events?after={stocked}&limit=1000")["items"]
    Load(count=orders, clients=512, seed=FILL_SEED).send("fill", server.port)
    server.expect_paid(few + orders)
    return len(events) / few, events[-1]["recorded_at"]
