"""Tries the peers' settings, changing one at a time from those that the comparisons use."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from .. import cqrs, restate
from ..bench import Bench
from ..load import SKUS
from ..report import Figure, rate

RESTATE_CHOICES: dict[str, list[Any]] = {
    "partitions": [1, 2, 4, 24],
    "saga": ["service", "workflow"],
    "log": ["replicated", "local"],
    "journal_retention": ["0s", "1d"],
    "command_batch": [32, 256],
    "lean": [True, False],
}
CQRS_CHOICES: dict[str, list[Any]] = {
    "pool": [4, 10, 16, 32, 64],
    "snapshot_every": [0, 1, 5, 20],
    "threads": [1, 2],
}


def _changes(chosen: object, choices: dict[str, list[Any]]) -> dict[str, dict[str, Any]]:
    others = [(name, v) for name, values in choices.items() for v in values if v != getattr(chosen, name)]
    return {"as chosen": {}} | {f"{name} = {value}": {name: value} for name, value in others}


def _sweep_restate(bench: Bench, skus: int) -> Iterator[Figure]:
    chosen = restate.Settings()
    changes = _changes(chosen, RESTATE_CHOICES)
    systems = {name: partial(restate.trial, settings=replace(chosen, **changes[name])) for name in changes}
    for name, trials in zip(systems, bench.in_turn(bench.load(skus, 10), systems), strict=True):
        yield rate(name, trials, "order")
        # Steadier than the rate on a machine that has other work.
        yield Figure("  CPU per order", [1e6 * t.cpu_seconds / t.summary.succeeded for t in trials], "µs")


def restate_settings(bench: Bench) -> Iterator[Figure]:
    """Restate's settings, 1,000 SKUs"""
    return _sweep_restate(bench, SKUS)


def restate_flash_settings(bench: Bench) -> Iterator[Figure]:
    """Restate's settings, one SKU"""
    return _sweep_restate(bench, 1)


def cqrs_settings(bench: Bench) -> Iterator[Figure]:
    """The settings of cqrs-es"""
    chosen = cqrs.Settings()
    changes = _changes(chosen, CQRS_CHOICES)
    systems = {f"cqrs-es, {n}": partial(cqrs.trial, settings=replace(chosen, **changes[n])) for n in changes}
    for name, trials in zip(systems, bench.in_turn(bench.load(usual_seconds=10), systems), strict=True):
        yield rate(name, trials, "command")
