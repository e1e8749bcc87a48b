"""Importing four months of a real shop's orders, and a platform's export of past ones."""

import csv
import json
import os
import time
from collections.abc import Iterator
from pathlib import Path

from .. import tools
from ..bench import Bench
from ..processes import require, run
from ..report import Figure, ratio

MONTHS = ["2010-12.csv", "2011-01.csv", "2011-02.csv", "2011-03.csv"]
ORDERS, PENCE = 5406, 275_638_195
HISTORY_ORDERS = 100_000
SHOPIFY_SAMPLE = Path(__file__).parents[4] / "importer/samples/shopify-orders.csv"


def _data() -> Path:
    folder = Path(os.environ.get("RETAIL_DATA", ""))
    complete = all((folder / name).is_file() for name in ["stock.csv", *MONTHS])
    require(complete, f"set RETAIL_DATA to the folder that holds stock.csv and {', '.join(MONTHS)}")
    return folder


def _seconds_to_idle(bench: Bench, stock: Path, orders: list[Path], copies: int) -> float:
    with bench.fresh_shop() as shop, shop.serve() as server:
        started = time.monotonic()
        server.command("import", "stock", stock)
        server.command("import", "orders", *orders, "--currency=GBP")
        server.settle()
        seconds = time.monotonic() - started
        sold = (server.sales("orders"), server.sales("cancelled"), server.sales("paid"))
        require(sold == (copies * ORDERS, 0, copies * PENCE), f"orders, cancellations and pence are {sold}")
    return seconds


def four_months(bench: Bench) -> Iterator[Figure]:
    """The four real months in $RETAIL_DATA, from import to idle"""
    stock, months = _data() / "stock.csv", [_data() / month for month in MONTHS]
    seconds = bench.repeat(lambda: _seconds_to_idle(bench, stock, months, 1))
    yield Figure(f"{ORDERS:,} orders", seconds, "s", at_most=5)


def _rows(path: Path) -> list[list[str]]:
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file))


def _multiplied(bench: Bench, copies: int) -> Figure:
    """Imports one file that holds every order `copies` times, under different numbers."""
    months = [_rows(_data() / month) for month in MONTHS]
    header, *shelves = _rows(_data() / "stock.csv")
    with tools.scratch() as folder:
        stock, orders = folder / "stock.csv", folder / "orders.csv"
        with stock.open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([header, *([sku, copies * int(units)] for sku, units in shelves)])
        with orders.open("w", newline="", encoding="utf-8") as file:
            writer = csv.writer(file)
            writer.writerow(months[0][0])
            for copy in range(copies):
                writer.writerows([f"{row[0]}-{copy}", *row[1:]] for month in months for row in month[1:])
        seconds = bench.repeat(lambda: _seconds_to_idle(bench, stock, [orders], copies))
    return Figure(f"{copies * ORDERS:,} orders in one file", seconds, "s")


def ten_times(bench: Bench) -> Iterator[Figure]:
    """A file ten times the four months, against the four months"""
    yield (once := _multiplied(bench, 1))
    yield (tenfold := _multiplied(bench, 10))
    yield ratio("time for ten times the file", tenfold, once, at_most=12)


def _write_history(path: Path, orders: int, bytes_max: int) -> int:
    """Repeats the sample's first order, which is shipped and has three lines. Returns how often."""
    header, *rows = _rows(SHOPIFY_SAMPLE)
    lines = [row for row in rows if row[0] == rows[0][0]]
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        size = writer.writerow(header)
        for number in range(orders):
            if size > bytes_max:
                return number
            own = [f"#{number}", f"buyer{number}@example.com"]
            size += sum(writer.writerow([*own, *row[2:]]) for row in lines)
    return orders


def history(bench: Bench) -> Iterator[Figure]:
    """A Shopify export of shipped orders, from import to idle"""

    def seconds_to_idle(file: Path) -> float:
        with bench.fresh_shop() as shop, shop.serve() as server:
            started = time.monotonic()
            server.command("import", "orders", file)
            server.settle()
            seconds = time.monotonic() - started
            require(server.sales("orders") == HISTORY_ORDERS, "some orders are not in the sales")
        return seconds

    with tools.scratch() as folder:
        _write_history(folder / "orders.csv", HISTORY_ORDERS, 1 << 30)
        seconds = bench.repeat(lambda: seconds_to_idle(folder / "orders.csv"))
    yield Figure(f"{HISTORY_ORDERS:,} orders", seconds, "s", at_most=30)


def largest_file(bench: Bench) -> Iterator[Figure]:
    """A dry run of a Shopify export of 1,020 MiB, against a tenth of it"""
    binary, times = bench.binary or tools.ciranda(), []
    for mib in (102, 1020):
        with tools.scratch() as folder:
            file = folder / "orders.csv"
            orders = _write_history(file, 1 << 30, mib << 20)
            done = run([binary, "import", "orders", file, "--dry-run", "--json"], sample_memory=True)
            times.append(Figure(f"{mib:,} MiB, {orders:,} orders", [done.seconds], "s"))
        require(json.loads(done.output)["imported"] == orders, "some orders were not read")
        yield times[-1]
    yield Figure("memory for the larger", [done.peak_mib], "MiB", at_most=256)
    yield ratio("time for ten times the file", times[1], times[0], at_most=12)
