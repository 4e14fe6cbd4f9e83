"""From an edited cell to a verdict, against the time that `load_inline` takes only to compile."""

import secrets
import statistics
import time
from collections.abc import Iterator

import torch

import ladder
from ladder.bench import Row
from ladder.bench.builds import KERNEL, load_inline_seconds

REPEATS = 3
WRONG = KERNEL.replace("col < in.size(1)", "col <= in.size(1)")


def _seconds(source: str, right: bool, edit: str = "") -> tuple[float, float]:
    """To the first verdict, and to the full one."""
    start, first = time.perf_counter(), []
    module = ladder.build(source.replace("EDIT", edit or secrets.token_hex(6)), ["row_sums"])
    report = ladder.check(
        module.row_sums,
        lambda x: x.sum(1),
        torch.randn(8, 5),
        on_first_verdict=lambda _: first.append(time.perf_counter() - start),
    )
    assert report.ok == right, report
    return first[0], time.perf_counter() - start


def rows() -> Iterator[Row]:
    peer, theirs = "load_inline, compiling only", load_inline_seconds()
    _seconds(KERNEL, True, "none")  # precompiles the headers and starts the fork servers
    for name, source in ("right", KERNEL), ("wrong", WRONG):
        runs = [_seconds(source, name == "right") for _ in range(REPEATS)]
        first, full = map(statistics.median, zip(*runs, strict=True))
        yield Row(f"edit to first verdict, {name} kernel", first, peer, theirs, target=5)
        yield Row(f"edit to full verdict, {name} kernel", full, peer, theirs, target=2)
    again = statistics.median(_seconds(KERNEL, True, "none")[1] for _ in range(REPEATS))
    yield Row("full verdict on an unchanged kernel", again, "limit", 1.0, target=1)
