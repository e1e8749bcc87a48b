"""The command line of scripts/bench."""

import argparse
import resource
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from . import tools
from .bench import Bench
from .processes import Failure, unwind_on_sigterm
from .report import Figure
from .rows import ROWS, SWEEPS, Row

EVERYTHING = ROWS | SWEEPS


def _at_least(least: float, number: Callable[[str], float]) -> Callable[[str], float]:
    def parse(text: str) -> float:
        if not number(text) >= least:
            raise argparse.ArgumentTypeError(f"must be at least {least}")
        return number(text)

    parse.__name__ = "number"
    return parse


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="scripts/bench",
        description="Measures Ciranda and its peers.\n"
        "Tools and data go in $BENCH_CACHE (default: ~/.cache/ciranda-bench).",
        epilog="rows:\n" + "\n".join(f"  {name:<24}{row.__doc__}" for name, row in EVERYTHING.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("rows", nargs="*", metavar="ROW", help="what to run (default: all but the settings)")
    add("--check", action="store_true", help="fail if a target is missed")
    add("--runs", type=_at_least(1, int), default=3, help="runs behind each median (default: 3)")
    add("--seconds", type=_at_least(1, float), help="a run's length (default: 10 to 60, by row)")
    add(
        "--orders",
        type=_at_least(100, int),
        default=1_000_000,
        help="orders in the large shop, and events in hot-sku; backlog and deadlines take a tenth "
        "(default: 1000000)",
    )
    add("--rate", type=_at_least(1, float), help="arrivals a second in latency (default: by measuring saga)")
    add("--binary", type=Path, help="the ciranda to measure (default: a release build of this checkout)")
    add("--keep", action="store_true", help="keep the filled shops, and use those kept before")
    add("--no-peers", action="store_true", help="leave out Restate and cqrs-es")
    add("--no-audit", action="store_true", help="leave out the audit after each run")
    add("--prepare", action="store_true", help="only build the tools and install the peers")
    options = parser.parse_intermixed_args()
    if unknown := [name for name in options.rows if name not in EVERYTHING]:
        parser.error(f"no row is called {unknown[0]}; choose from {', '.join(EVERYTHING)}")
    if options.check and (options.no_peers or options.no_audit):
        parser.error("--check needs the peers and the audit")
    if options.binary and not options.binary.is_file():
        parser.error(f"there is no file {options.binary}")
    return options


def _audit_filled(bench: Bench) -> list[Figure]:
    """The filled shops' audit"""
    for filled in bench.filled_shops.values():
        bench.check(filled.shop)
    return []


def _run(bench: Bench, name: str, row: Row, missed: list[str], failed: list[str]) -> None:
    print(f"\n{name}: {row.__doc__}", flush=True)
    started = time.monotonic()
    try:
        for figure in row(bench):
            print(figure, flush=True)
            if figure.missed:
                missed.append(f"{name} ({figure.label.strip()})")
    except (Failure, OSError) as failure:
        print(f"  FAILED: {failure}", flush=True)
        failed.append(name)
    print(f"  took {time.monotonic() - started:.0f} s", file=sys.stderr)


def main() -> int:
    options = _options()
    unwind_on_sigterm()
    # Overload opens more connections than the usual soft limit allows.
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    tools.build()
    if options.prepare:
        tools.node()
        tools.restate()
        return 0

    missed: list[str] = []
    failed: list[str] = []
    with ExitStack() as cleanup:
        bench = Bench(
            binary=options.binary and options.binary.resolve(),
            runs=options.runs,
            seconds=options.seconds,
            orders=options.orders,
            rate=options.rate,
            peers=not options.no_peers,
            audit=not options.no_audit,
            keep=options.keep,
            cleanup=cleanup,
        )
        for name in options.rows or ROWS:
            _run(bench, name, EVERYTHING[name], missed, failed)
        if bench.filled_shops and bench.audit:
            _run(bench, "audit", _audit_filled, missed, failed)
    print(f"\nMissed: {', '.join(missed) or 'none'}\nFailed: {', '.join(failed) or 'none'}")
    return int(bool(failed or (options.check and missed)))


if __name__ == "__main__":
    try:
        sys.exit(main())
    except Failure as failure:
        sys.exit(f"bench: {failure}")
    except KeyboardInterrupt:
        sys.exit(130)
