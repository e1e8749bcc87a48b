"""What long queues of backorders, and many locations, cost."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from itertools import count

from ..bench import Bench
from ..load import Load, Summary, flawless
from ..processes import require, running, wait_until
from ..report import Figure, ratio
from ..shop import Server, Shop

LOCATIONS, SAMPLES, REQUESTS_A_SECOND, OTHER_ORDERS_A_SECOND = 1000, 200, 100, 200
# SKU-0 has the queue. The next few have nobody waiting, and the last is in stock.
QUEUED, FIRST_UNQUEUED, STOCKED = 0, 1, 9999


def _waiting(server: Server) -> int:
    return int(server.ask("reports/summary")["waiting"].get("restock", 0))


def _queue_up(shop: Shop, orders: int) -> None:
    with shop.serve() as server:
        server.ask(f"stock/SKU-{QUEUED}/expect", {"quantity": 10**9})
        server.ask(f"stock/SKU-{STOCKED}/receive", {"quantity": 10**9})
        Load(count=orders, clients=512, skus=1, backorder=True).send("fill", server.port)
        server.settle()
        require(_waiting(server) == orders, "the orders are not waiting for stock")


def _one_at_a_time(bench: Bench, server: Server, orders: int) -> Iterator[Figure]:
    samples, seeds, unqueued = min(SAMPLES, orders // 100 // bench.runs), count(1), count(FIRST_UNQUEUED)
    paced = Load(count=samples, rate=REQUESTS_A_SECOND, clients=1, skus=1)
    backorder, receipt = replace(paced, backorder=True), replace(paced, units=10)
    # Sent as soon as the last is answered, a receipt also waits for the ten orders of that one.
    hurried = replace(receipt, rate=None)

    def p50(kind: str, load: Load) -> float:
        server.settle()
        return replace(load, seed=next(seeds)).send(kind, server.port).p50_ms

    def first_backorders() -> Load:
        # Spread over many SKUs, nearly every order is the first to wait for its own.
        skus = [next(unqueued) for _ in range(5 * samples)]
        for sku in skus:
            server.ask(f"stock/SKU-{sku}/expect", {"quantity": samples})
        return replace(backorder, first_sku=skus[0], skus=len(skus))

    def compare(
        what: str, kind: str, alone: Callable[[], Load], queued: Load, most: int | None
    ) -> list[Figure]:
        rounds = bench.repeat(lambda: (p50(kind, alone()), p50(kind, queued)))
        none = Figure(f"{what}, with none waiting", [row[0] for row in rounds], "ms")
        many = Figure(f"  with {orders:,} waiting", [row[1] for row in rounds], "ms")
        return [none, many, ratio("  waiting / none", many, none, at_most=most)]

    yield from compare("a new backorder, until paid", "buy", first_backorders, backorder, 2)
    yield from compare("a receipt of ten", "receive", lambda: replace(receipt, first_sku=STOCKED), receipt, 2)
    yield from compare(
        "the same, back to back", "receive", lambda: replace(hurried, first_sku=STOCKED), hurried, None
    )


def _fill(shop: Shop, orders: int) -> list[Figure]:
    """One receipt fills the oldest orders, in a process that has just started."""
    with shop.serve() as server:
        rest = _waiting(server) - orders
        others = Load(seconds=2 + orders / 3000, rate=OTHER_ORDERS_A_SECOND, first_sku=STOCKED, skus=1)
        with running(replace(others, seed=1 if rest else 2).command("buy", server.port)) as buyers:
            started = time.monotonic()
            server.ask(f"stock/SKU-{QUEUED}/receive", {"quantity": orders})
            wait_until("the backorders to be filled", lambda: _waiting(server) == rest)
            seconds = time.monotonic() - started
            require(buyers.child.poll() is None, "the other orders ended before the queue did")
            peak = max(buyers.watch(0.1, server.process.peak_mib))
            p99 = flawless(Summary.parse(buyers.output())).p99_ms
    return [
        Figure(f"one receipt fills {orders:,}", [1e6 * seconds / orders], "µs an order"),
        Figure("  peak memory", [peak], "MiB", at_most=256),
        Figure(f"  p99 of {OTHER_ORDERS_A_SECOND} other orders a second", [p99], "ms"),
    ]


def backorders(bench: Bench) -> Iterator[Figure]:
    """Many orders wait for one SKU"""
    orders = bench.orders // 10
    with bench.fresh_shop() as shop:
        _queue_up(shop, orders)
        with shop.serve() as server:
            yield from _one_at_a_time(bench, server, orders)
            server.settle()
    # Both are filled in one shop, because every order costs more in a larger one.
    with bench.fresh_shop() as shop:
        _queue_up(shop, orders // 10 + orders)
        few, many = _fill(shop, orders // 10), _fill(shop, orders)
    yield from (*few, *many, ratio("time for each order, many / few", many[0], few[0], at_most=1.5))


def locations(bench: Bench) -> Iterator[Figure]:
    """Orders in a shop of many locations, which once held their SKUs and no longer do"""
    skus, others, servers = 10, [f"store {number}" for number in range(1, LOCATIONS)], []
    with ExitStack() as running_shops:
        for empty in ([], others):
            shop = running_shops.enter_context(bench.fresh_shop())
            server = running_shops.enter_context(shop.serve(f"--locations={','.join([*empty, 'main'])}"))
            for sku in range(skus):
                for on_hand in (1, 0):
                    for location in empty:
                        server.ask(f"stock/SKU-{sku}/count", {"on_hand": on_hand, "location": location})
                server.ask(f"stock/SKU-{sku}/receive", {"quantity": 10**9, "location": "main"})
            servers.append(server)
        loads = (replace(bench.load(skus, usual_seconds=10), seed=seed) for seed in count(1))
        rounds = bench.repeat(lambda: [server.trial("buy", next(loads)) for server in servers])
    one, many = (
        Figure(
            f"CPU per order, with {name}", [1e6 * t.cpu_seconds / t.summary.succeeded for t in trials], "µs"
        )
        for name, trials in zip(("one", f"{LOCATIONS:,}"), zip(*rounds, strict=True), strict=True)
    )
    yield from (one, many, ratio("  many / one", many, one, at_most=1.1))
