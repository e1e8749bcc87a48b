"""Doing nothing, and being given too much."""

import time
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from itertools import count

from .. import gateway
from ..bench import Bench
from ..load import Load, Summary
from ..processes import require, running, wait_until
from ..report import Figure, rate, ratio
from ..shop import Server
from .speed import Ciranda, measure

ALL_BUT_INVENTORY = "command-api,query-api,projector,order,fraud,payment,shipping,invoice"


def _has_caught_up(server: Server) -> bool:
    return all(subscriber["lag"] == 0 for subscriber in server.ask("status")["subscribers"])


def _cpu_at_rest(bench: Bench, server: Server, label: str, at_most: float = 1) -> Figure:
    seconds = bench.seconds or 10

    def percent() -> float:
        before = server.process.cpu_seconds()
        time.sleep(seconds)
        return 100 * (server.process.cpu_seconds() - before) / seconds

    wait_until("every subscriber to catch up", lambda: _has_caught_up(server))
    # Checkpoints and snapshots may trail the last order.
    time.sleep(2)
    return Figure(label, bench.repeat(percent), "% of a core", at_most=at_most)


def idle(bench: Bench) -> Iterator[Figure]:
    """CPU with nothing to do"""
    with bench.fresh_shop() as shop, shop.serve() as server:
        server.stock()
        Load(count=1000).send("buy", server.port)
        yield _cpu_at_rest(bench, server, "after 1,000 orders")


def deadlines(bench: Bench) -> Iterator[Figure]:
    """CPU while many unpaid orders wait for their deadlines"""
    orders = bench.orders // 10
    with bench.fresh_shop() as shop, shop.serve("--payment-deadline=24h") as server:
        server.stock()
        Load(count=orders, clients=512, unpaid=True).send("fill", server.port)
        yield _cpu_at_rest(bench, server, f"{orders:,} open deadlines")
        yield Figure("  peak memory", [server.process.peak_mib()], "MiB")
        sold = (server.sales("orders"), server.sales("cancelled"), server.sales("paid"))
        waiting = server.ask("orders?waiting_for=payment&limit=1")["items"]
        require(sold == (orders, 0, 0) and bool(waiting), f"the orders are not waiting for payment: {sold}")


def pending(bench: Bench) -> Iterator[Figure]:
    """CPU, and other orders' rate, while the gateway leaves many payments undecided"""
    orders, servers = bench.orders // 10, {}
    with ExitStack() as running_shops:
        for status in ("succeeded", "processing"):
            provider = running_shops.enter_context(gateway.started())
            shop = running_shops.enter_context(bench.fresh_shop())
            server = servers[status] = running_shops.enter_context(shop.serve(*provider.flags()))
            server.stock()
            provider.status = status
            Load(count=orders, clients=512).send("fill", server.port)
            wait_until("every payment to be asked for", partial(_has_caught_up, server))
            provider.status = "succeeded"

        waiting = servers["processing"]
        require(
            waiting.sales("orders") == orders and waiting.paid_orders() == 0, "the payments are not pending"
        )
        yield _cpu_at_rest(bench, waiting, f"{orders:,} pending payments", at_most=2)
        yield Figure("  peak memory", [waiting.process.peak_mib()], "MiB")
        loads = (replace(bench.load(usual_seconds=10), seed=seed) for seed in count(1))
        rounds = bench.repeat(
            lambda: [next(loads).send("buy", server.port).rate for server in servers.values()]
        )
        beside_paid = Figure("new orders, beside as many that are paid", [r[0] for r in rounds], "orders/s")
        beside_pending = Figure("new orders, beside the pending ones", [r[1] for r in rounds], "orders/s")
        yield from (beside_paid, beside_pending, ratio("  pending / paid", beside_pending, beside_paid, 0.9))


def backlog(bench: Bench) -> Iterator[Figure]:
    """Orders placed while inventory is stopped all get 202, and finish when it starts"""
    orders = bench.orders // 10
    with bench.fresh_shop() as shop:
        with shop.serve() as server:
            server.stock()
        with shop.serve(f"--roles={ALL_BUT_INVENTORY}") as server:
            placed = Load(count=orders).send("place", server.port)
            yield Figure(f"{orders:,} orders, each answered 202", [placed.rate], "orders/s")
            require(server.paid_orders() == 0, "orders were paid with inventory stopped")
            started = time.monotonic()
            with shop.serve("--roles=inventory"):
                wait_until("every order to be paid", lambda: server.paid_orders() == orders)
                yield Figure("from inventory's start until all are paid", [time.monotonic() - started], "s")
                server.expect_paid(orders)
            yield Figure("  peak memory", [server.process.peak_mib()], "MiB")


def overload(bench: Bench) -> Iterator[Figure]:
    """Ten times the saga's rate gets only 202 and 429, in flat memory"""
    [usual] = measure(bench, bench.load(), Ciranda())
    seconds, arrivals = bench.seconds or 60, 10 * rate("", usual, "").value
    # An order may be held for half a second, so fewer connections could not send more than the shop takes.
    load = Load(seconds=seconds, rate=arrivals, clients=6144)
    with bench.fresh_shop() as shop, shop.serve() as server:
        server.stock()
        with running(load.command("place", server.port)) as generator:
            memory = generator.watch(seconds / 60, server.process.resident_mib)
            summary = Summary.parse(generator.output())
        server.expect_paid(summary.succeeded)

    others = {cause: count for cause, count in summary.failures.items() if cause != "429"}
    yield Figure(f"due, for {seconds:g} s", [arrivals], "orders/s")
    sent = summary.succeeded + sum(summary.failures.values())
    yield Figure(f"sent, with at most {load.clients:,} unanswered", [sent / seconds], "orders/s")
    yield Figure("answered 202, and paid in the end", [summary.succeeded], "orders", at_least=1)
    yield Figure("answered 429", [summary.failures.get("429", 0)], "orders", at_least=1)
    yield Figure(f"answered otherwise {others or ''}", [sum(others.values())], "orders", at_most=0)
    first, second = max(memory[: len(memory) // 2]), max(memory[len(memory) // 2 :])
    yield Figure("most memory in the first half", [first], "MiB")
    yield Figure("most memory, second half / first half", [second / first], "times", at_most=1.25)
