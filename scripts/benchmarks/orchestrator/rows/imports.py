"""Importing four months of a real shop's orders."""

import csv
import os
import time
from collections.abc import Iterator
from pathlib import Path

from .. import tools
from ..bench import Bench
from ..processes import require
from ..report import Figure, ratio

MONTHS = ["2010-12.csv", "2011-01.csv", "2011-02.csv", "2011-03.csv"]
ORDERS, PENCE = 5406, 275_638_195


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
