"""The benchmarks by name. Each yields its figures, and its docstring is its title."""

from collections.abc import Callable, Iterable

from ..bench import Bench
from ..report import Figure
from . import books, edits, endurance, imports, large, speed, staff, stock, sweeps

Row = Callable[[Bench], Iterable[Figure]]

ROWS: dict[str, Row] = {
    "saga": speed.saga,
    "latency": speed.latency,
    "flash-sale": speed.flash_sale,
    "commands": speed.commands,
    "commands-postgres": speed.commands_on_postgres,
    "postgres": speed.on_postgres,
    "kafka": speed.through_kafka,
    "realistic": speed.realistic,
    "log-size": speed.log_size,
    "slow-gateway": speed.slow_gateway,
    "replay": large.replay,
    "scaling": large.scaling,
    "million": large.million,
    "reads": large.reads,
    "console": staff.console,
    "hot-sku": large.hot_sku,
    "backorders": stock.backorders,
    "locations": stock.locations,
    "edits": edits.edits,
    "tax-report": books.tax_report,
    "import": imports.four_months,
    "import-scaling": imports.ten_times,
    "import-history": imports.history,
    "import-memory": imports.largest_file,
    "idle": endurance.idle,
    "deadlines": endurance.deadlines,
    "pending": endurance.pending,
    "backlog": endurance.backlog,
    "overload": endurance.overload,
}

# These have no target, and run only when named.
SWEEPS: dict[str, Row] = {
    "restate-settings": sweeps.restate_settings,
    "restate-flash-settings": sweeps.restate_flash_settings,
    "cqrs-settings": sweeps.cqrs_settings,
}
