"""Rates and latencies of an empty shop, beside its peers."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from .. import cqrs, restate, stack
from ..bench import Bench
from ..load import SKUS, Load, Trial
from ..processes import require
from ..report import Figure, details, p99, rate, ratio
from ..shop import Shop


@dataclass(frozen=True)
class Ciranda:
    """One way of running Ciranda, and the kind of load it is given."""

    kind: str = "buy"
    servers: tuple[str, ...] = ()
    flags: tuple[str, ...] = ()

    def trial(self, bench: Bench, load: Load) -> Trial:
        if not self.servers:
            with bench.fresh_shop() as shop:
                trial = self._trial_of(shop, load)
            require(trial.flushes > 0, "the server never flushed")
            return trial
        with stack.started(*self.servers) as servers, bench.fresh_shop(servers.settings()) as shop:
            return replace(self._trial_of(shop, load), flushes=servers.flushes())

    def _trial_of(self, shop: Shop, load: Load) -> Trial:
        with shop.serve(*self.flags) as server:
            server.stock(load.skus)
            trial = server.trial(self.kind, load)
            if self.kind == "buy":
                server.expect_paid(trial.summary.succeeded)
            return trial


@dataclass(frozen=True)
class Peer:
    name: str
    trial: Callable[[Load], Trial]


RESTATE = Peer("Restate", lambda load: restate.trial(load, restate.Settings()))
CQRS_ES = Peer("cqrs-es", lambda load: cqrs.trial(load, cqrs.Settings()))


def measure(bench: Bench, load: Load, ciranda: Ciranda, peer: Peer | None = None) -> list[list[Trial]]:
    """Ciranda's trials, then the peer's if peers are wanted."""
    systems: dict[str, Callable[[Load], Trial]] = {repr(ciranda): lambda load: ciranda.trial(bench, load)}
    if peer and bench.peers:
        systems[peer.name] = peer.trial
    return bench.in_turn(load, systems)


def _alone(bench: Bench, load: Load, ciranda: Ciranda, at_least: float) -> Iterator[Figure]:
    [trials] = measure(bench, load, ciranda)
    yield rate("Ciranda", trials, "order", at_least)
    yield from details(trials, "order")


def _race(
    bench: Bench, load: Load, ciranda: Ciranda, peer: Peer, times: float, at_least: float | None = None
) -> Iterator[Figure]:
    piece = "order" if ciranda.kind == "buy" else "command"
    ours, *peers = measure(bench, load, ciranda, peer)
    our_rate = rate("Ciranda", ours, piece, at_least)
    yield our_rate
    yield from details(ours, piece)
    for theirs in peers:
        their_rate = rate(peer.name, theirs, piece)
        yield their_rate
        yield from details(theirs, piece)
        yield ratio(f"Ciranda / {peer.name}", our_rate, their_rate, at_least=times)


def saga(bench: Bench) -> Iterator[Figure]:
    """Orders from POST to paid, 64 clients, 1,000 SKUs"""
    return _race(bench, bench.load(SKUS), Ciranda(), RESTATE, times=10, at_least=1500)


def latency(bench: Bench) -> Iterator[Figure]:
    """Time to paid at a fixed rate, half of what the slower system can do"""
    arrivals = bench.rate or round(
        min(rate("", trials, "").value for trials in measure(bench, bench.load(), Ciranda(), RESTATE)) / 2
    )
    results = measure(bench, replace(bench.load(), rate=arrivals, clients=256), Ciranda(), RESTATE)
    for name, trials in zip(("Ciranda", RESTATE.name), results, strict=False):
        yield rate(f"{name}, offered {arrivals:,g} orders/s", trials, "order", round(0.95 * arrivals))
        yield from details(trials, "order")
    if bench.peers:
        yield ratio("Ciranda's p99 / Restate's", p99(results[0]), p99(results[1]), at_most=0.2)


def flash_sale(bench: Bench) -> Iterator[Figure]:
    """Orders from POST to paid, 64 clients, one SKU"""
    return _race(bench, bench.load(skus=1), Ciranda(), RESTATE, times=25)


def commands(bench: Bench) -> Iterator[Figure]:
    """Stock receipts over HTTP on SQLite, against cqrs-es in process on PostgreSQL"""
    return _race(bench, bench.load(usual_seconds=10), Ciranda("receive"), CQRS_ES, times=5)


def commands_on_postgres(bench: Bench) -> Iterator[Figure]:
    """Stock receipts over HTTP on PostgreSQL, against cqrs-es in process on the same"""
    return _race(bench, bench.load(usual_seconds=10), Ciranda("receive", ("postgres",)), CQRS_ES, times=2)


def on_postgres(bench: Bench) -> Iterator[Figure]:
    """The saga with the log and the views on PostgreSQL"""
    return _race(bench, bench.load(), Ciranda(servers=("postgres",)), RESTATE, times=3, at_least=800)


def through_kafka(bench: Bench) -> Iterator[Figure]:
    """The saga on PostgreSQL, with the services fed through Kafka"""
    # The broker starts cold, and its groups take a while to form.
    load = replace(bench.load(), warm_up=10)
    return _race(bench, load, Ciranda(servers=("postgres", "kafka")), RESTATE, times=1.5, at_least=400)


def realistic(bench: Bench) -> Iterator[Figure]:
    """Orders of three lines with VAT, held at two locations and captured at dispatch, until delivered"""

    def trial() -> Trial:
        with bench.fresh_shop() as shop, shop.serve("--locations=main,depot") as server:
            Load(count=SKUS).send("stock-apart", server.port)
            server.settle()
            result = server.trial("fulfil", bench.load())
            # Each costs three times what an order of the other rows does.
            server.expect_paid(3 * result.summary.succeeded)
            return result

    trials = bench.repeat(trial)
    yield rate("Ciranda", trials, "order")
    yield from details(trials, "order")


def log_size(bench: Bench) -> Iterator[Figure]:
    """What the saga's orders add to the log and its index, on disk"""

    def trial() -> float:
        with bench.fresh_shop() as shop:
            with shop.serve() as server:
                server.stock()
            before = shop.log_bytes()
            with shop.serve() as server:
                orders = server.trial("buy", bench.load()).summary.succeeded
                server.expect_paid(orders)
            return (shop.log_bytes() - before) / orders / 1000

    yield Figure("an order", bench.repeat(trial), "KB", at_most=2.5)


def slow_gateway(bench: Bench) -> Iterator[Figure]:
    """The saga with 256 clients and a gateway that takes 300 ms"""
    ciranda = Ciranda(flags=("--sandbox-latency=300ms",))
    return _alone(bench, replace(bench.load(usual_seconds=10), clients=256), ciranda, at_least=200)
