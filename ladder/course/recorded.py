"""GPU times for the lessons: measured now on a card, or else recorded on another, and labelled."""

import datetime
import json
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import torch

import ladder
from ladder.compiler import toolchain
from ladder.course import CourseError
from ladder.timing import measure

FILE = Path(__file__).with_name("recorded.json")
SWEEP_ROWS, SWEEP_COLUMNS = (100, 300, 1000, 3000, 10_000, 30_000, 100_000), 256
CLOUDS, QUERIES, POINTS = 8, 8192, 1024


def record() -> None:
    """Measure everything on this machine's card, and store it for learners who have none."""
    from ladder.course.climb import time_on_gpu

    if reason := toolchain.why_simulated():
        raise CourseError(f"There is nothing to record: {reason}.")
    recording = {
        "card": torch.cuda.get_device_name(),
        "torch": torch.__version__,
        "date": datetime.date.today().isoformat(),
        "climb": time_on_gpu(),
        "index_select": index_select_sweep(),
        "three_nn": three_nn_times(),
    }
    FILE.write_text(json.dumps(recording, indent=1) + "\n", encoding="utf-8")


def climb_time() -> tuple[str, float] | None:
    """The card's name, and its nanoseconds per element of block_sum."""
    recording = _recording()
    return (recording["card"], recording["climb"]) if recording else None


def index_select_sweep() -> dict[str, list[float]]:
    """Milliseconds to permute the columns of a float32 matrix three ways, by its "rows"."""
    down, along = (_stage(f"index_select/{n}.cu") for n in ("3_down_columns", "4_along_rows"))

    def transposing_first(x: torch.Tensor, dim: int, index: torch.Tensor) -> torch.Tensor:
        return down.index_select(x.t().contiguous(), 0, index).t().contiguous()

    ways = {
        "down the columns": down.index_select,
        "along the rows": along.index_select,
        "transposing first": transposing_first,
    }
    index = torch.randperm(SWEEP_COLUMNS, device=down.device)
    times = [
        _milliseconds(ways, torch.rand(rows, SWEEP_COLUMNS, device=down.device), 1, index)
        for rows in SWEEP_ROWS
    ]
    return {"rows": [*SWEEP_ROWS], **{way: [found[way] for found in times] for way in ways}}


def three_nn_times() -> dict[str, float]:
    """Milliseconds for each CUDA stage."""
    files = {"thread per query": "5_per_query", "tiled": "6_tiled", "tuned": "7_tuned"}
    modules = {label: _stage(f"three_nn/{file}.cu") for label, file in files.items()}
    clouds = [torch.rand(CLOUDS, n, 3, device=modules["tuned"].device) for n in (QUERIES, POINTS)]
    return _milliseconds({label: module.three_nn for label, module in modules.items()}, *clouds)


def index_select_chart() -> Any:
    from ladder.display import lines

    def draw(sweep: dict[str, list[float]], alt: str) -> Any:
        return lines(sweep.pop("rows"), sweep, "rows", "ms", alt, log="xy")

    alt = f"GPU time to permute {SWEEP_COLUMNS} columns three ways, by the number of rows"
    return _chart("index_select", index_select_sweep, draw, alt)


def three_nn_chart() -> Any:
    from ladder.display import bars

    alt = f"GPU time of each three_nn stage: {CLOUDS} clouds, {QUERIES} queries, {POINTS} points"
    return _chart("three_nn", three_nn_times, lambda times, alt: bars(times, "ms", alt), alt)


def _chart(key: str, measure_now: Callable[[], Any], draw: Callable[..., Any], alt: str) -> Any:
    from ladder.display import style

    if not (reason := toolchain.why_simulated()):
        picture = draw(measure_now(), alt).html
        source = f"{alt}. Measured now, on this machine's {torch.cuda.get_device_name()}."
    elif recording := _recording():
        picture = draw(recording[key], alt).html
        source = "{alt}. Recorded on another machine's {card}, with torch {torch}, on {date}."
        source = source.format(alt=alt, **recording)
    else:
        picture = ""
        source = (
            f"There are no GPU times to draw: {reason}, and this copy of the course holds no "
            "recording. A simulator's time is not a GPU's, so none is shown in their place."
        )
    return style.Shown(picture + style.panel(style.prose(source), style.GREY), f"[{alt}, if any]")


def _recording() -> dict[str, Any] | None:
    return json.loads(FILE.read_text(encoding="utf-8")) if FILE.exists() else None


def _stage(name: str) -> Any:
    return ladder.build(ladder.stage(name))


def _milliseconds(functions: dict[str, Callable[..., Any]], *args: Any) -> dict[str, float]:
    calls = {name: partial(function, *args) for name, function in functions.items()}
    first, *others = (call() for call in calls.values())
    for other in others:
        torch.testing.assert_close(other, first)
    return {name: 1e3 * timing.median for name, timing in measure(calls, seconds=0.05).items()}
