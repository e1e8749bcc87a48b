"""What staff wait for in the large shop."""

import json
from collections.abc import Iterator
from random import Random
from urllib.parse import quote

from .. import tools
from ..bench import Bench
from ..processes import require, run
from ..report import Figure
from ..shop import Server

SEARCHES = 200


def _searches(server: Server, customers: list[str]) -> Iterator[Figure]:
    paths = [f"orders?email={quote(f'{customer}@EXAMPLE.com')}" for customer in customers]
    times = sorted(map(server.milliseconds, paths))
    for customer, path in zip(customers, paths, strict=True):
        found, placed = server.ask(path)["items"], server.ask(f"orders?customer_id={customer}")["items"]
        require(bool(found) and found == placed, f"{path} does not find the orders of {customer}")
    yield Figure(f"the first search for each of {len(paths)} addresses", times, "ms", at_most=20)
    yield Figure("  the 95th percentile", [times[len(times) * 95 // 100]], "ms", at_most=20)


def _pages(orders: list[str], customer: str) -> dict[str, str]:
    """Each route of the console, with the part of it that shows its data."""
    return {
        "": "Sales",
        "orders": "Results",
        "orders?status=paid&currency=GBP&totals=true": "Results",
        f"orders/{orders[0]}": "Lines",
        f"search?q={customer}%40example.com": "With this e-mail address",
        f"customers/{customer}": "Results",
        "packing": "Queue",
        f"packing/list?orders={','.join(orders)}": "Pick list",
        f"packing/slips?orders={','.join(orders)}": f"Packing slip {orders[-1]}",
        "stock": "Results",
        "stock/SKU-7": "Ledger",
        "reports/register": "Register",
        "reports/tax": "Tax",
        "reports/sales": "Sales",
        "reports/payments": "Payments",
        "operations": "Frozen sets",
    }


def console(bench: Bench) -> Iterator[Figure]:
    """A search by e-mail, and each page of the console in Chromium, in the large shop"""
    timings = tools.console_tests() / "timings.js"
    with bench.filled(bench.orders).shop.serve() as server:
        server.settle()
        oldest = server.ask("orders?sort=oldest&limit=1000")["items"]
        customers = sorted({order["customer_id"] for order in oldest})
        yield from _searches(server, Random(1).sample(customers, min(SEARCHES, len(customers))))
        pages = _pages([order["id"] for order in oldest[:50]], customers[0])
        url = f"http://127.0.0.1:{server.port}"
        seconds = json.loads(run(["node", timings, url, str(bench.runs), json.dumps(pages)]).output)
        for route in pages:
            yield Figure(f"#/{route[:34]}", seconds[route], "s", at_most=1)
