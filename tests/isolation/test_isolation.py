import ctypes
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
import torch

from ladder import activity, isolation
from ladder.isolation import Limits


def test_tensors_keep_their_strides_offsets_and_aliasing():
    whole = torch.arange(12.0).view(3, 4)

    def write_through(view, other):
        view.fill_(-1)
        return view, other

    view, other = isolation.run(write_through, whole.t()[1:], whole).unwrap()
    assert (view.stride(), view.storage_offset()) == ((1, 4), 1)
    assert other[0].tolist() == [0, -1, -1, -1]
    assert whole.min() == 0


@pytest.mark.parametrize(
    "tensor",
    [torch.ones(0, 3), torch.ones(2).bfloat16(), torch.tensor(1j).conj(), torch.ones(1).expand(5)],
)
def test_unusual_tensors_make_the_round_trip(tensor):
    torch.testing.assert_close(
        isolation.run(lambda x: x, tensor).unwrap(), tensor, check_stride=True
    )


def test_a_crash_keeps_what_was_noted_and_printed():
    def crash():
        isolation.note("so far")
        print("last words")
        ctypes.string_at(0)

    outcome = isolation.run(crash)
    assert (outcome.status, outcome.signal) == ("crashed", signal.SIGSEGV)
    assert (outcome.notes, outcome.output) == (["so far"], "last words\n")
    with pytest.raises(isolation.KernelFailure, match="SIGSEGV"):
        outcome.unwrap()


def test_errors_come_back_and_exit_does_not_end_the_parent():
    with pytest.raises(ZeroDivisionError):
        isolation.run(lambda: 1 / 0).unwrap()
    with pytest.raises(RuntimeError, match="SystemExit"):
        isolation.run(sys.exit, 3).unwrap()
    assert isolation.run(os._exit, 0).describe() == "exited"


def chatter():
    while True:
        print("x" * 1000)


def hoard():
    held = []
    while True:
        held.append(b"x" * 2**24)


def test_limits_stop_loops_sleep_and_allocation():
    looped = isolation.run(chatter, limits=Limits(seconds=0.3))
    assert (looped.status, 0 < len(looped.output) <= 2**18) == ("timeout", True)
    assert isolation.run(time.sleep, 600, limits=Limits(seconds=0.1)).status == "timeout"
    assert isolation.run(hoard, limits=Limits(memory=2**30)).status == "memory"


def test_compiling_is_off_the_clock():
    def slow_build():
        with activity.doing("Compiling"):
            time.sleep(4)

    assert isolation.run(slow_build, limits=Limits(seconds=0.5)).status == "returned"


def test_children_run_parallel_operators_side_by_side_and_draw_afresh():
    torch.ones(2**20).sum()
    with ThreadPoolExecutor(3) as pool:
        outcomes = pool.map(isolation.run, [lambda: torch.rand(2**20).double().sum().item()] * 3)
    assert len({outcome.unwrap() for outcome in outcomes}) == 3


@pytest.mark.parametrize("interruption", [signal.SIGINT, signal.SIGKILL])
def test_no_process_outlives_an_interrupted_parent(tmp_path, interruption):
    started = tmp_path / "started"
    script = f"""
import os, time
from ladder import isolation
try:
    isolation.run(os.system, "touch '{started}'; sleep 600")
except KeyboardInterrupt:
    print(isolation.run(abs, -7).unwrap(), flush=True)
    time.sleep(600)
"""
    parent = psutil.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE)
    try:
        while not started.exists():
            assert parent.poll() is None
            time.sleep(0.05)
        server, *workers = parent.children(recursive=True)
        parent.send_signal(interruption)
        assert parent.stdout.readline() == (b"7\n" if interruption == signal.SIGINT else b"")
        doomed = workers if interruption == signal.SIGINT else [server, *workers]
        assert [p for p in psutil.wait_procs(doomed, 30)[1] if p.status() != "zombie"] == []
    finally:
        parent.terminate()
        parent.communicate()
