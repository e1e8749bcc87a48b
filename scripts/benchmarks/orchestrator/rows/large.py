"""What a long history costs."""

import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from random import randrange
from urllib.parse import unquote, urlencode

from .. import tools
from ..bench import FILL_SEED, Bench, Filled
from ..load import Load, Trial
from ..processes import Finished, request, running, wait_until
from ..report import Figure, details, rate, ratio
from ..shop import Server
from .speed import Ciranda, measure


def _bring_into_cache(path: Path) -> None:
    with open(path, "rb") as file, open(os.devnull, "wb") as nowhere:
        shutil.copyfileobj(file, nowhere)


def _old_views_are_gone(folder: Path) -> bool:
    with closing(sqlite3.connect(folder / "views.sqlite")) as views:
        return not views.execute("SELECT 1 FROM sqlite_schema WHERE name LIKE 'discarded %'").fetchall()


def reads(bench: Bench) -> Iterator[Figure]:
    """GET of a random order in the large shop, against a bare actix-web handler"""
    load = replace(bench.load(usual_seconds=10), seed=FILL_SEED, among=bench.orders)
    shop = bench.filled(bench.orders).shop
    with shop.serve() as server:

        def from_cache(load: Load) -> Trial:
            # The bare handler answers from memory, so the disk is kept out of the comparison.
            _bring_into_cache(shop.folder / "views.sqlite")
            return server.trial("read", load)

        server.settle()
        [order] = server.ask("orders?status=paid&limit=1")["items"]
        view = request(server.port, f"/v1/orders/{order['id']}")[1].decode()
        handler = (tools.BUILT / "bare-handler", view)
        cores = os.cpu_count() or 1
        with running([*handler, str(cores)]) as whole, running([*handler, str(-(-cores // 2))]) as half:
            systems = {
                "Ciranda's reads": from_cache,
                "bare on every core": lambda load: Trial(load.send("read", whole.announced_port())),
                "bare on half of them": lambda load: Trial(load.send("read", half.announced_port())),
            }
            ours, *bares = bench.in_turn(load, systems)
    our_rate = rate(f"Ciranda, among {bench.orders:,} orders", ours, "read")
    bare_rate = max((rate("bare handler", bare, "read") for bare in bares), key=lambda figure: figure.value)
    yield our_rate
    yield from details(ours, "read")
    yield bare_rate
    yield ratio("Ciranda / bare handler", our_rate, bare_rate, at_least=0.4)


def _replays(bench: Bench, filled: Filled) -> tuple[int, list[Finished]]:
    """The orders in the shop, and its replays, each by a fresh server whose peak memory is its own."""
    while len(filled.replays) < bench.runs:
        with filled.shop.serve() as server:
            server.settle()
            # A small log is in the cache anyway, and its last replay's leavings are soon gone.
            wait_until("old views to be dropped", lambda: _old_views_are_gone(filled.shop.folder))
            _bring_into_cache(filled.shop.folder / "log.sqlite")
            finished = server.command("replay")
            filled.replays.append(replace(finished, peak_mib=server.process.peak_mib()))
    with filled.shop.serve() as server:
        return server.paid_orders(), filled.replays


def replay(bench: Bench) -> Iterator[Figure]:
    """Rebuilding the large shop's views from zero"""
    filled = bench.filled(bench.orders)
    orders, replays = _replays(bench, filled)
    events = orders * filled.events_per_order
    yield Figure(f"{events:,.0f} events", [events / each.seconds for each in replays], "events/s", 500_000)
    yield Figure("  peak memory", [each.peak_mib for each in replays], "MiB")


def _chores(bench: Bench, filled: Filled) -> tuple[int, dict[str, list[Finished]]]:
    orders, replays = _replays(bench, filled)
    chores = {"replay": replays, "export": [], "restore": []}
    for _ in range(bench.runs):
        with tools.scratch() as folder, bench.fresh_shop() as copy:
            chores["export"].append(filled.shop.command("export", folder / "shop.jsonl"))
            chores["restore"].append(copy.command("restore", folder / "shop.jsonl"))
    return orders, chores


def scaling(bench: Bench) -> Iterator[Figure]:
    """Replay, export and restore of the large shop, against one a tenth its size"""
    tenth = bench.filled(bench.orders // 10)
    few, small = _chores(bench, tenth)
    rates = [few * tenth.events_per_order / each.seconds for each in small["replay"]]
    yield Figure(f"replay's rate, {few:,} orders", rates, "events/s", 200_000)
    many, large = _chores(bench, bench.filled(bench.orders))
    for chore in small:
        seconds, memory = [], []
        for orders, runs in ((few, small[chore]), (many, large[chore])):
            seconds.append(Figure(f"{chore}, {orders:,} orders", [each.seconds for each in runs], "s"))
            memory.append(Figure("  peak memory", [each.peak_mib for each in runs], "MiB"))
            yield from (seconds[-1], memory[-1])
        # The shops are not exactly one to ten, least of all a kept one that has taken more orders.
        tenfold = seconds[1].value / seconds[0].value * 10 * few / many
        yield Figure(f"{chore}'s time for ten times the log", [tenfold], "times", at_most=12)
        yield ratio(f"{chore}'s memory, large / small", memory[1], memory[0], at_most=1.5)


def _filters(filled: Filled, customer: str) -> list[dict[str, str]]:
    """Filters that match many orders, a few, only the oldest, and none."""
    return [
        {},
        {"status": "paid"},
        {"status": "cancelled"},
        {"waiting_for": "warehouse"},
        {"waiting_for": "review"},
        {"customer_id": customer},
        {"sku": "SKU-7"},
        {"tracking": "none"},
        {"from": filled.opening_time},
        {"to": filled.opening_time},
        {"from": "2999-01-01T00:00:00Z"},
        {"stuck_for": "1s"},
        {"stuck_for": "9000h"},
        {"sku": "SKU-7", "status": "cancelled"},
        {"sku": "SKU-7", "customer_id": customer},
        {"status": "paid", "waiting_for": "review"},
        {"status": "paid", "to": filled.opening_time},
    ]


def _pages(bench: Bench, server: Server, filled: Filled) -> Iterator[Figure]:
    customer = server.ask("orders?limit=1")["items"][0]["customer_id"]
    for filters in _filters(filled, customer):
        query = urlencode(filters)
        paths = [f"orders?{query}"]
        if cursor := server.ask(paths[0])["next"]:
            paths.append(f"orders?{query}&{urlencode({'after': cursor})}")
        slower = [max(map(server.milliseconds, paths)) for _ in range(max(bench.runs, 3))]
        label = unquote(query).replace(filled.opening_time, "OPENING")
        yield Figure(f"orders?{label}", slower, "ms", at_most=20)


def million(bench: Bench) -> Iterator[Figure]:
    """The large shop's start, filtered pages, order rate and memory"""
    filled, load = bench.filled(bench.orders), bench.load()
    with filled.shop.serve() as server:
        server.settle()
        # A replay in an earlier row leaves work that would be counted as the orders'.
        wait_until("old views to be dropped", lambda: _old_views_are_gone(filled.shop.folder))
        yield from _pages(bench, server, filled)

    starts = []

    def trial(load: Load) -> Trial:
        with filled.shop.serve() as server:
            starts.append(server.seconds_to_ready)
            before = server.paid_orders()
            result = server.trial("buy", replace(load, seed=randrange(FILL_SEED + 1, 2**16)))
            server.expect_paid(before + result.summary.succeeded)
            return result

    [empty] = measure(bench, load, Ciranda())
    full = bench.repeat(lambda: trial(load))
    # Those replays were of a shorter log.
    filled.replays.clear()
    empty_rate, full_rate = rate("empty shop", empty, "order"), rate(f"after {bench.orders:,}", full, "order")
    yield from (empty_rate, full_rate, *details(full, "order"))
    yield ratio("large shop / empty shop", full_rate, empty_rate, at_least=0.75)
    yield Figure("most memory in any run", [max(each.peak_mib for each in full)], "MiB", at_most=256)
    yield Figure("from start to ready", starts, "s", at_most=1)


def hot_sku(bench: Bench) -> Iterator[Figure]:
    """The first command after a start on a SKU with a long history, against one on a new SKU"""
    old: list[float] = []
    new: list[float] = []
    with bench.fresh_shop() as shop:
        with shop.serve() as server:
            Load(count=bench.orders, skus=1, clients=256).send("receive", server.port)
            server.settle()
        for run in range(max(bench.runs, 5)):
            with shop.serve() as server:
                # The very first command pays for other things that are still cold.
                for sku, times in ((f"first-{run}", []), ("SKU-0", old), (f"new-{run}", new)):
                    server.settle()
                    times.append(server.milliseconds(f"stock/{sku}/receive", {"quantity": 1}))
    long, short = Figure(f"SKU with {bench.orders:,} events", old, "ms"), Figure("new SKU", new, "ms")
    yield from (long, short)
    yield Figure("difference", [long.value - short.value], "ms", at_most=2)
