"""Figures, their targets, and how both are printed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import median

from .load import Trial


@dataclass(frozen=True)
class Figure:
    label: str
    samples: Sequence[float]
    unit: str = ""
    at_least: float | None = None
    at_most: float | None = None

    @property
    def value(self) -> float:
        return median(self.samples)

    @property
    def missed(self) -> bool:
        too_low = self.at_least is not None and self.value < self.at_least
        return too_low or (self.at_most is not None and self.value > self.at_most)

    def __str__(self) -> str:
        notes = []
        if len(self.samples) > 1:
            notes.append(f"({_number(min(self.samples))} to {_number(max(self.samples))})")
        for word, target in (("least", self.at_least), ("most", self.at_most)):
            if target is not None:
                notes.append(f"target at {word} {target:,.10g}: {'MISSED' if self.missed else 'met'}")
        return f"  {self.label:<52}{_number(self.value):>11} {self.unit:<12}{'  '.join(notes)}".rstrip()


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def ratio(
    label: str, top: Figure, bottom: Figure, at_least: float | None = None, at_most: float | None = None
) -> Figure:
    return Figure(label, [top.value / bottom.value], "times", at_least, at_most)


def rate(name: str, trials: Sequence[Trial], piece: str, at_least: float | None = None) -> Figure:
    return Figure(name, [trial.summary.rate for trial in trials], f"{piece}s/s", at_least)


def p99(trials: Sequence[Trial]) -> Figure:
    return Figure("  p99", [trial.summary.p99_ms for trial in trials], "ms")


def details(trials: Sequence[Trial], piece: str) -> Iterator[Figure]:
    yield Figure("  p50", [trial.summary.p50_ms for trial in trials], "ms")
    yield p99(trials)
    costs = [
        Figure(f"  flushes per {piece}", [trial.flushes / trial.summary.succeeded for trial in trials]),
        Figure(f"  CPU per {piece}", [1e6 * t.cpu_seconds / t.summary.succeeded for t in trials], "µs"),
        Figure("  peak memory", [trial.peak_mib for trial in trials], "MiB"),
    ]
    yield from (cost for cost in costs if cost.value)
