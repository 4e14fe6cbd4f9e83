"""Time calls in this process, taking turns so that drift and noise fall on all of them alike."""

import contextlib
import random
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import psutil
import torch
from torch.utils._pytree import tree_leaves

from ladder import simulator
from ladder.timing.cores import free_cores
from ladder.timing.results import Race, Timing

Call = Callable[[], object]

SECONDS = 0.2  # per contender, unless its calls are too slow for that
FEWEST_ROUNDS, MOST_ROUNDS = 3, 21
# The system adds up CPU time only every few milliseconds, so it is read over longer spans.
PAUSE_SECONDS, WARM_UP_SECONDS = 0.01, 0.04


def measure(
    calls: Mapping[str, Call],
    *,
    threads: int | None = None,
    bytes_moved: int | None = None,
    seconds: float = SECONDS,
    settle: bool = False,
) -> Race:
    """Time functions of no arguments here, unchecked: the core of `ladder.race`, for sweeps.

    A function that works on the GPU must return one of its tensors, to be timed by CUDA events.
    `settle` pauses before each turn, which is fair to libraries that have threads of their own.
    """
    with using_threads(threads):
        backends = {name: first_call(call)[1] for name, call in calls.items()}
        on_turn = (lambda name: wait_until_idle()) if settle else (lambda name: None)
        return take_turns(calls, backends, seconds, bytes_moved, on_turn=on_turn)


@contextlib.contextmanager
def using_threads(threads: int | None) -> Iterator[None]:
    """Give torch, and Numba if it is in use, the same number of threads for a while."""
    before = torch.get_num_threads()
    threads = before if threads is None else threads
    if threads < 1:
        raise ValueError(f"threads must be at least 1, got {threads}")
    with contextlib.ExitStack() as restore:
        restore.callback(torch.set_num_threads, before)
        if numba := sys.modules.get("numba"):
            restore.callback(numba.set_num_threads, numba.get_num_threads())
            numba.set_num_threads(min(threads, numba.config.NUMBA_NUM_THREADS))
        torch.set_num_threads(threads)
        yield


def wait_until_idle() -> None:
    """OpenMP's threads spin after their work ends: GNU's for milliseconds, LLVM's for 0.2 s."""
    for _ in range(30):
        before = time.process_time()
        time.sleep(PAUSE_SECONDS)
        if time.process_time() - before < PAUSE_SECONDS / 2:
            return


def first_call(call: Call, args: tuple[object, ...] = ()) -> tuple[object, str]:
    """Make the call that may build or compile. Returns its result, and the back end it ran on."""
    launches = simulator.launch_count()
    returned = call()
    if simulator.launch_count() > launches:
        return returned, "simulator"
    tensors = [leaf for leaf in tree_leaves((returned, args)) if isinstance(leaf, torch.Tensor)]
    return returned, "gpu" if any(tensor.is_cuda for tensor in tensors) else "cpu"


def take_turns(
    calls: Mapping[str, Call],
    backends: Mapping[str, str],
    seconds: float,
    bytes_moved: int | None,
    reset: Call | None = None,
    on_turn: Callable[[str], None] = lambda name: None,
) -> Race:
    """Time calls that have each run once already. `reset` runs before every call, off the clock."""
    if not calls:
        raise ValueError("there is nothing to time: give at least one function")
    if not seconds > 0:
        raise ValueError(f"seconds must be positive, got {seconds}")
    watches = {name: Stopwatch(calls[name], backends[name] == "gpu", reset) for name in calls}
    cores = {}
    for name, watch in watches.items():
        on_turn(name)
        cores[name] = watch.warm_up()
    slowest = max(watch.seconds_per_turn for watch in watches.values())
    rounds = min(max(round(3 * seconds / slowest), FEWEST_ROUNDS), MOST_ROUNDS)

    samples: dict[str, list[Sample]] = {name: [] for name in calls}
    # Shuffled, so that none always inherits the same neighbour's cache.
    shuffler = random.Random(0)
    start, own_start, all_start = time.perf_counter(), time.process_time(), psutil.cpu_times(True)
    for _ in range(rounds):
        for name in shuffler.sample(list(calls), len(calls)):
            on_turn(name)
            samples[name].append(watches[name].sample(seconds / rounds))
    free = free_cores(all_start, time.process_time() - own_start, time.perf_counter() - start)

    threads = torch.get_num_threads()
    crowded = free < 0.8 * threads
    # Waiting for a core falls unevenly on short and long calls. For a single thread, CPU time
    # leaves that out; for several, nothing does.
    by_cpu = crowded and threads == 1
    timings = {}
    for name, taken in samples.items():
        times = tuple(sample.cpu if by_cpu else sample.wall for sample in taken)
        timings[name] = Timing(times, cores[name], backends[name], bytes_moved)
    gpu = torch.cuda.get_device_name() if "gpu" in backends.values() else None
    return Race(timings, threads, crowded, gpu)


class Sample(NamedTuple):
    wall: float
    cpu: float


@dataclass
class Stopwatch:
    call: Call
    on_gpu: bool
    reset: Call | None
    seconds_per_turn: float = 0.0  # one call and its reset, roughly

    def warm_up(self) -> float:
        """Run for a moment, to learn how long a call takes. Returns the cores it kept busy."""
        wait_until_idle()
        start, cpu_start, done = time.perf_counter(), time.process_time(), 0
        while (elapsed := time.perf_counter() - start) < WARM_UP_SECONDS:
            count = done // 2 + 1
            self._time_each(count)
            done += count
        self.seconds_per_turn = elapsed / done
        return (time.process_time() - cpu_start) / elapsed

    def sample(self, seconds: float) -> Sample:
        """Seconds per call, over as many calls as fit in `seconds`."""
        return self._time_each(max(round(seconds / self.seconds_per_turn), 1))

    def _time_each(self, count: int) -> Sample:
        batches = [self._time(1) for _ in range(count)] if self.reset else [self._time(count)]
        return Sample(*(sum(times) / count for times in zip(*batches, strict=True)))

    def _time(self, count: int) -> Sample:
        call = self.call
        if self.reset:
            self.reset()
        if not self.on_gpu:
            cpu_start, wall_start = time.process_time(), time.perf_counter()
            for _ in range(count):
                call()
            wall = time.perf_counter() - wall_start
            # The CPU clock is slower to read, and on some systems too coarse to have moved.
            return Sample(wall, min(time.process_time() - cpu_start, wall) or wall)
        # A launch returns at once, so only the GPU's own clock can say when the work ended.
        start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
        torch.cuda.synchronize()
        start.record()
        for _ in range(count):
            call()
        end.record()
        end.synchronize()
        seconds = start.elapsed_time(end) / 1e3
        return Sample(seconds, seconds)
