"""The chart that ends each lesson of part one: every stage of block_sum that is known so far."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch

import ladder
from ladder import timing
from ladder.compiler import toolchain
from ladder.course.catalogue import CourseError
from ladder.display import style
from ladder.display.measurements import number

BLOCK = 16
# No one input suits them all: a Python loop needs seconds for what it takes to keep threads busy.
SMALL, LARGE, ON_GPU = (128, 64), (1024, 1024), (65536, 1024)
TORCH, TORCH_THREADS = "torch, one thread", "torch, all threads"
CUDA_STAGE = "5_packed.cu"


@dataclass(frozen=True)
class Rung:
    lesson: str
    label: str
    file: str
    shape: tuple[int, int]
    container: str = ""  # what a Python stage loops over
    threaded: bool = False


RUNGS = (
    Rung("01", "Python, tensors", "1_loops.py", SMALL, "tensors"),
    Rung("01", "Python, NumPy", "1_loops.py", SMALL, "numpy"),
    Rung("01", "Python, lists", "1_loops.py", SMALL, "lists"),
    Rung("02", "C++, item()", "2_item.cpp", SMALL),
    Rung("03", "C++, data_ptr", "3_data_ptr.cpp", LARGE),
    Rung("04", "C++, accessors", "4_accessor.cpp", LARGE),
    Rung("05", "CUDA, packed accessors", CUDA_STAGE, ON_GPU),
    Rung("06", "C++, threads", "6_threads.cpp", LARGE, threaded=True),
    Rung("07", "C++, tuned", "7_tuned.cpp", LARGE, threaded=True),
)


class Climb(style.Shown):
    """The chart, with the nanoseconds per element behind each of its bars."""

    def __init__(self, times: dict[str, float], html: str, caption: str) -> None:
        super().__init__(html, caption)
        self.times = times


def climb(lesson: str) -> Climb:
    """Race the stages taught up to this lesson, "01" to "07", against torch's one-liner."""
    if lesson not in {rung.lesson for rung in RUNGS}:
        raise CourseError(f'The chart is drawn for lessons "01" to "07", not {lesson!r}.')
    rungs = [rung for rung in RUNGS if rung.lesson <= lesson]
    serial = [rung for rung in rungs if not rung.threaded]
    small, large = _race(serial, SMALL, TORCH, threads=1), _race(serial, LARGE, TORCH, threads=1)
    times = _per_element(small, SMALL) | _per_element(large, LARGE)
    notes = [
        f"Blocks of {BLOCK} rows of float32: {_size(SMALL)} for Python and item(), "
        f"{_size(LARGE)} for the other CPU bars. Grey is torch's view(...).sum(1)."
    ]
    if threaded := [rung for rung in rungs if rung.threaded]:
        race = _race(threaded, LARGE, TORCH_THREADS, threads=timing.usable_cores())
        times |= _per_element(race, LARGE)
        notes.append(f"Lesson 06 onwards and “all threads”: {race.conditions}.")
    for rung in rungs:
        if rung.file == CUDA_STAGE:
            nanoseconds, note = _gpu_bar()
            times |= {rung.label: nanoseconds} if nanoseconds else {}
            notes.append(note)
    alt = (
        "Nanoseconds per element of block_sum, on a log scale, for each stage up to "
        f"lesson {lesson} and for torch's one-liner."
    )
    picture = style.image(_draw(rungs, times), alt)
    return Climb(times, f"{picture}<div>{style.muted(' '.join(notes))}</div>", f"[Picture: {alt}]")


def time_on_gpu() -> float:
    """Nanoseconds per element of the CUDA stage, on this machine's card."""
    stage = ladder.build(ladder.stage(f"block_sum/{CUDA_STAGE}")).block_sum
    race = ladder.race({TORCH: _one_liner, "stage": stage}, _input(ON_GPU).cuda(), BLOCK)
    return _per_element(race, ON_GPU)["stage"]


def _gpu_bar() -> tuple[float | None, str]:
    from ladder.course import recorded  # which calls time_on_gpu to make its recording

    reason = toolchain.why_simulated()
    where = f"The CUDA bar is for {_size(ON_GPU)}, already on the card, and was"
    if reason is None:
        return time_on_gpu(), f"{where} measured now on this {torch.cuda.get_device_name()}."
    if recording := recorded.climb_time():
        card, nanoseconds = recording
        return nanoseconds, f"{where} recorded on another machine's {card}."
    return None, f"There is no CUDA bar: {reason}, and a simulator's time is not a GPU's."


def _one_liner(x: torch.Tensor, block: int) -> torch.Tensor:
    return x.view(-1, block, x.size(1)).sum(1)


def _input(shape: tuple[int, int]) -> torch.Tensor:
    return torch.rand(shape, generator=torch.Generator().manual_seed(0))


def _race(rungs: list[Rung], shape: tuple[int, int], peer: str, threads: int) -> timing.Race:
    x = _input(shape)
    stages = {rung.label: _stage(rung, x) for rung in rungs if rung.shape == shape}
    return ladder.race({peer: _one_liner} | stages, x, BLOCK, threads=threads, seconds=0.1)


def _stage(rung: Rung, x: torch.Tensor) -> Callable[..., Any]:
    path = ladder.stage(f"block_sum/{rung.file}")
    if not rung.container:
        return ladder.build(path).block_sum
    loop = getattr(ladder.load(path), f"block_sum_{rung.container}")
    converted = {"tensors": x, "numpy": x.numpy(), "lists": x.tolist()}[rung.container]
    return lambda _, block: loop(converted, block)


def _per_element(race: timing.Race, shape: tuple[int, int]) -> dict[str, float]:
    return {name: race[name].median * 1e9 / (shape[0] * shape[1]) for name in race}


def _size(shape: tuple[int, int]) -> str:
    return f"{shape[0]} × {shape[1]}"


def _draw(rungs: list[Rung], times: dict[str, float]) -> Any:
    shown = [rung for rung in rungs if rung.label in times]
    peers = [peer for peer in (TORCH, TORCH_THREADS) if peer in times]
    names = [f"{rung.lesson}  {rung.label}" for rung in shown] + peers
    lengths = [times[name] for name in [rung.label for rung in shown] + peers]
    colours = [style.ORANGE if rung.lesson == rungs[-1].lesson else style.BLUE for rung in shown]
    colours += [style.GREY] * len(peers)
    drawing, axes = style.figure(height=0.9 + 0.36 * len(names))
    bars = axes.barh(names, lengths, color=colours, log=True, height=0.65)
    axes.bar_label(bars, [f"{number(length)} ns" for length in lengths], padding=4)
    axes.set_xlim(min(lengths) / 5, max(lengths) * 8)
    axes.xaxis.set_major_formatter(lambda value, _: number(value))
    axes.set_xlabel("time per element of block_sum, in ns (log scale; shorter is faster)")
    axes.invert_yaxis()
    return drawing
