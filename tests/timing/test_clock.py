"""The timing core against a scripted clock, so that no test depends on the machine's speed."""

import functools
import itertools
from types import SimpleNamespace

import pytest

from ladder.timing import clock, cores, measure


@pytest.fixture
def world(monkeypatch):
    world = SimpleNamespace(wall=0.0, cpu=0.0, order=[], free=1000)

    def work(name, seconds, cores=1):
        world.wall += seconds
        world.cpu += seconds * cores
        world.order.append(name)

    world.job = lambda *args: functools.partial(work, *args)
    time = SimpleNamespace(
        perf_counter=lambda: world.wall, process_time=lambda: world.cpu, sleep=lambda _: None
    )
    monkeypatch.setattr(clock, "time", time)
    monkeypatch.setattr(clock, "free_cores", lambda *_: world.free)
    return world


def test_microseconds_and_seconds_in_one_race(world):
    race = measure({"quick": world.job("quick", 2e-6), "slow": world.job("slow", 1.0, 4)})
    assert race["quick"].median == pytest.approx(2e-6)
    assert race["slow"].median == pytest.approx(1.0)
    assert (race["quick"].cores, race["slow"].cores) == pytest.approx((1, 4))
    assert world.order.count("slow") == 2 + clock.FEWEST_ROUNDS


def test_contenders_take_turns_within_the_time_given(world):
    race = measure({name: world.job(name, 1e-4) for name in "ab"}, seconds=0.2)
    assert len(race["a"].samples) == clock.MOST_ROUNDS
    assert len(list(itertools.groupby(world.order))) > clock.MOST_ROUNDS
    assert world.wall < 0.6


@pytest.mark.parametrize(("threads", "verdict"), [(1, True), (2, None)])
def test_waiting_for_a_core_never_fails_a_bar(world, threads, verdict):
    world.free = 0
    calls = {"unlucky": world.job("unlucky", 4e-3, 0.25), "lucky": world.job("lucky", 1e-3)}
    race = measure(calls, threads=threads)
    assert race.crowded
    assert race.within("unlucky", "lucky", 1.5) is verdict


def test_restoring_arguments_is_off_the_clock(world):
    calls, reset = {"a": world.job("a", 1e-3)}, world.job("reset", 5e-3)
    race = clock.take_turns(calls, {"a": "cpu"}, 0.1, None, reset)
    assert race["a"].median == pytest.approx(1e-3)


def test_gpu_work_is_timed_by_events_not_by_its_launch(world, monkeypatch):
    gpu = SimpleNamespace(busy_until=0.0)

    class Event:
        def __init__(self, enable_timing):
            pass

        def record(self):
            self.at = gpu.busy_until

        def synchronize(self):
            world.wall = self.at

        def elapsed_time(self, end):
            return (end.at - self.at) * 1e3

    def launch():
        gpu.busy_until += 2e-3

    cuda = SimpleNamespace(Event=Event, synchronize=lambda: None, get_device_name=lambda: "Card")
    monkeypatch.setattr(clock.torch, "cuda", cuda)
    race = clock.take_turns({"a": launch}, {"a": "gpu"}, 0.1, None)
    assert (race["a"].median, race.gpu) == (pytest.approx(2e-3), "Card")


def test_free_cores_leave_out_other_processes_and_other_cpus(monkeypatch):
    def cpus(*busy):
        return [SimpleNamespace(user=seconds, nice=0, system=0) for seconds in busy]

    monkeypatch.setattr(cores, "_allowed_cpus", lambda: [0, 1])
    monkeypatch.setattr(cores.psutil, "cpu_times", lambda percpu: cpus(2, 2, 2))
    assert cores.free_cores(cpus(0, 0, 0), own_seconds=4, wall_seconds=2) == 2
    assert cores.free_cores(cpus(0, 0, 0), own_seconds=1, wall_seconds=2) == 0.5
