"""What a year's books cost to read."""

import subprocess
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from datetime import date, timedelta
from functools import partial

from ..bench import Bench
from ..processes import require
from ..report import Figure

ORDERS, DAYS = 100_000, 365
CURRENCIES, RATES = ["EUR", "GBP", "SEK"], ["0", "5.5", "7", "9", "19", "20", "21", "25"]


def _order(number: int) -> dict[str, object]:
    rates = [RATES[(number + line) % len(RATES)] for line in range(2)]
    return {
        "currency": CURRENCIES[number % len(CURRENCIES)],
        "prices_include_tax": True,
        "lines": [{"quantity": 1, "unit_price": 1000, "tax_rate": rate} for rate in rates],
        "payment": {"method": "external", "paid": True},
    }


def tax_report(bench: Bench) -> Iterator[Figure]:
    """A year's tax report over 100,000 orders, in three currencies and eight rates"""
    faketime = subprocess.check_output(["faketime", "-m", "now", "printenv", "LD_PRELOAD"], text=True)
    clock = {"LD_PRELOAD": faketime.strip(), "FAKETIME_DONT_FAKE_MONOTONIC": "1"}
    with bench.fresh_shop() as shop, ThreadPoolExecutor(16) as clients:
        # An invoice is dated by the clock, so each day's orders go to a server that starts on that day.
        for day in range(DAYS):
            with shop.serve(variables={**clock, "FAKETIME": f"{day - DAYS}d"}) as server:
                list(clients.map(partial(server.ask, "orders"), map(_order, range(day, ORDERS, DAYS))))
                server.settle()
        year = f"from={date.today() - timedelta(DAYS + 1)}&to={date.today()}"
        with shop.serve() as server:
            server.settle()
            times = [server.milliseconds(f"reports/tax?{year}") for _ in range(max(bench.runs, 5))]
            total = sum(row["net"] + row["tax"] for row in server.ask(f"reports/tax?{year}")["items"])
            first = server.ask("invoices?limit=1")["items"][0]["issued_on"]
    require(total == 2000 * ORDERS, f"the report comes to {total}")
    require(first < str(date.today() - timedelta(DAYS - 5)), f"the first invoice is dated {first}")
    yield Figure("the first after a start", times[:1], "ms", at_most=100)
    yield Figure("later ones", times[1:], "ms", at_most=100)
