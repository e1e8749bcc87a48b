"""What an edit costs as an order nears its limit of them."""

import statistics
import time
from collections.abc import Iterator

from ..bench import Bench
from ..processes import require
from ..report import Figure
from ..shop import Server

EDITS, ORDERS = 100, 20
LINE = {"sku": "shirt", "quantity": 1, "unit_price": 1000, "tax_rate": "21"}


def _swap(server: Server, order: str, line: int) -> float:
    """Milliseconds from the request until the view shows the edit as applied."""
    started = time.monotonic()
    body = {"remove": [{"line": line, "quantity": 1}], "add": [LINE]}
    position = server.ask(f"orders/{order}/edit", body)["position"]
    while (edit := server.ask(f"orders/{order}?min_position={position}")["edits"][-1])[
        "state"
    ] == "requested":
        require(time.monotonic() - started < 60, "an edit got no outcome")
    require(edit["state"] == "applied", f"an edit was refused: {edit}")
    return 1000 * (time.monotonic() - started)


def edits(bench: Bench) -> Iterator[Figure]:
    """A hundred swaps on each of twenty orders, one at a time"""
    with bench.fresh_shop() as shop, shop.serve() as server:
        server.ask("stock/shirt/receive", {"quantity": 10 * ORDERS})
        payment = {"method": "external", "paid": True}
        ids = [
            server.ask("orders", {"currency": "EUR", "lines": [LINE], "payment": payment})["id"]
            for _ in range(ORDERS)
        ]
        server.settle()
        times = [[_swap(server, order, line) for order in ids] for line in range(1, EDITS + 1)]
    first, last = (statistics.median(sum(rounds, [])) for rounds in (times[:10], times[-10:]))
    yield Figure("one of an order's first ten", [first], "ms")
    yield Figure("one of its last ten", [last], "ms")
    yield Figure(
        "all 100, against the first 50",
        [sum(map(sum, times)) / sum(map(sum, times[:50]))],
        "times",
        at_most=2.5,
    )
