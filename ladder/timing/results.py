"""What a race measured, and how far it can be trusted."""

import math
import statistics
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

# Above this spread, as a share of the median, a timing is too unsteady to lean on.
NOISY_SPREAD = 0.3
# The chance that noise alone puts a true ratio below, or above, its stated range.
DOUBT = 0.01


@dataclass(frozen=True)
class Timing:
    """The seconds per call of one contender, one sample a round."""

    samples: tuple[float, ...]
    cores: float  # CPU time over wall time: how many cores the call kept busy
    backend: str = "cpu"  # or "gpu", or "simulator", whose time says nothing about a GPU
    bytes_moved: int | None = None

    @property
    def median(self) -> float:
        return statistics.median(self.samples)

    @property
    def low(self) -> float:
        """The first quartile: half of the samples lie between `low` and `high`."""
        return statistics.quantiles(self.samples, method="inclusive")[0]

    @property
    def high(self) -> float:
        return statistics.quantiles(self.samples, method="inclusive")[2]

    @property
    def spread(self) -> float:
        return (self.high - self.low) / self.median

    @property
    def gb_per_s(self) -> float | None:
        if self.bytes_moved is None or self.backend == "simulator":
            return None
        return self.bytes_moved / self.median / 1e9


@dataclass(frozen=True)
class Race(Mapping[str, Timing]):
    """Each contender's `Timing`, by name, in the order they were given."""

    timings: dict[str, Timing]
    threads: int
    crowded: bool = False  # there were fewer free cores than threads
    gpu: str | None = None  # the card's name, if any contender ran on one

    def __getitem__(self, name: str) -> Timing:
        return self.timings[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.timings)

    def __len__(self) -> int:
        return len(self.timings)

    @property
    def fastest(self) -> str | None:
        """The winner's name. Simulated contenders cannot win."""
        real = [name for name in self if self[name].backend != "simulator"]
        return min(real, key=lambda name: self[name].median, default=None)

    @property
    def noisy(self) -> bool:
        return self.crowded or any(timing.spread > NOISY_SPREAD for timing in self.values())

    def ratio(self, a: str, b: str) -> float:
        """How many times as long `a` takes as `b`."""
        return self[a].median / self[b].median

    def ratio_range(self, a: str, b: str) -> tuple[float, float]:
        """Where the ratio could lie, given the noise: a sign test on the round-by-round ratios."""
        ratios = sorted(x / y for x, y in zip(self[a].samples, self[b].samples, strict=True))
        rounds = len(ratios)
        trim, ways = 0, 1 + rounds
        while ways / 2**rounds <= DOUBT:
            trim += 1
            ways += math.comb(rounds, trim + 1)
        return ratios[trim], ratios[-1 - trim]

    def within(self, a: str, b: str, factor: float) -> bool | None:
        """Whether `a` takes at most `factor` times as long as `b`; None if noise hides it."""
        low, high = self.ratio_range(a, b)
        # Without its cores, parallel code can be any amount slower, so nothing can be concluded.
        # A crowded race on one thread is in CPU time, which does not count the waiting.
        if (self.crowded and self.threads > 1) or low <= factor < high:
            return None
        return high <= factor

    def remark(self, name: str) -> str:
        """One contender's standing, in words."""
        timing, fastest = self[name], self.fastest
        if timing.backend == "simulator" or fastest is None:
            return "on the simulator: not a GPU time"
        standing = "fastest" if name == fastest else f"{self.ratio(name, fastest):,.2f}× as long"
        where = f"on {self.gpu}" if timing.backend == "gpu" else f"{timing.cores:.1f} cores busy"
        rate = [] if timing.gb_per_s is None else [f"{timing.gb_per_s:,.3g} GB/s"]
        return ", ".join([standing, *rate, where])

    @property
    def conditions(self) -> str:
        threads = f"{self.threads} thread{'s' * (self.threads > 1)}"
        if self.crowded and self.threads == 1:
            return f"{threads}; noisy: no core was free, so these are CPU times"
        if self.crowded:
            return f"{threads}; noisy: fewer cores than that were free"
        return f"{threads}; noisy: the times vary a lot" if self.noisy else threads

    def __str__(self) -> str:
        width = max(map(len, self))
        lines = [
            f"{name:<{width}}  {format_seconds(timing.median):>8} ±{timing.spread / 2:<4.0%}"
            f" {self.remark(name)}"
            for name, timing in self.items()
        ]
        return "\n".join([*lines, f"({self.conditions})"])


def format_seconds(seconds: float) -> str:
    """Three significant digits, in the unit that suits them."""
    for unit, size in [("ns", 1e-9), ("µs", 1e-6), ("ms", 1e-3)]:
        if seconds / size < 999.5:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds:.3g} s"
