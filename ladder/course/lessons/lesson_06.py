"""How the exercises of 06_threads are judged."""

from collections.abc import Iterator

import torch
from torch import Tensor

import ladder
from ladder import timing
from ladder.course.tasks import Arguments, Function, Prediction, Speed, between

COUNT_CHUNKS = """
#include <atomic>

int64_t count_chunks(int64_t count, int64_t grain) {
  std::atomic<int64_t> chunks = 0;
  at::parallel_for(0, count, grain, [&](int64_t, int64_t) { ++chunks; });
  return chunks;
}
"""
PARALLEL = ("single-threaded",)


def _lengths() -> list[int]:
    """A short one, one of several grains, and the smallest."""
    return [between(20, 50), between(100_000, 120_000), 1, 0]


def _splits() -> Iterator[Arguments]:
    threads, grain = between(4, 6), between(100, 5000)
    yield between(20, 90) * grain, grain, threads
    yield grain, grain, threads
    yield between(2, 3) * grain + 1, grain, threads + 1
    yield threads + between(1, 2), 1, threads  # rounding up leaves threads with nothing
    yield 0, grain, threads


def _count_chunks(count: int, grain: int, threads: int) -> int:
    with timing.using_threads(threads):
        return ladder.build(COUNT_CHUNKS, ["count_chunks"]).count_chunks(count, grain)


def _labelled() -> Iterator[Arguments]:
    for count in _lengths():
        classes = between(3, 9)
        yield torch.rand(count, dtype=torch.float64), torch.randint(classes, (count,)), classes


def _with_ties() -> Iterator[Arguments]:
    yield (torch.randn(1),)
    for count in _lengths()[:2]:
        for lowest in 0, -20:
            x = torch.randint(lowest, lowest + 9, (count,)).float()
            x[[between(1, count // 3), count - between(1, 5)]] = lowest + 10
            yield (x,)
        yield (torch.arange(count).float(),)


def _band(count: int) -> Arguments:
    # Eighths are exact in float32, and many elements lie on the band's ends.
    return torch.randint(-16, 16, (count,)) / 8, between(-8, -1) / 8, between(1, 8) / 8


def _count_in_band(x: Tensor, low: float, high: float) -> int:
    return int(((low <= x) & (x < high)).sum())


threads_used = Prediction(_splits, _count_chunks, "threads")
label_totals = Function(
    lambda values, labels, classes: values.new_zeros(classes).index_add(0, labels, values),
    _labelled,
    may_refuse=["dtype"],
    allow=["sum"],
    heed=PARALLEL,
)
first_largest = Function(lambda x: int(x.argmax()), _with_ties, may_refuse=["dtype"], heed=PARALLEL)
count_in_band = Function(
    _count_in_band,
    lambda: map(_band, _lengths()),
    may_refuse=["dtype"],
    heed=PARALLEL,
    bar=Speed(lambda: _band(2**20), within=3, cores=2),
)
parallel_totals = Function(
    lambda x: x.cumsum(0),
    lambda: ((torch.randint(-99, 100, (count,)),) for count in _lengths()),
    heed=PARALLEL,
)
