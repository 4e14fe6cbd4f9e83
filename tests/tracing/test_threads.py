"""Recordings of CPU kernels: races, their absence, and which line touched what."""

from pathlib import Path

import pytest
import torch

import ladder
from ladder import isolation
from ladder.tracing import record, traced_variant

SOURCE = Path(__file__).with_name("threads.cpp")


def recorded(name, x=None, out=None, source=SOURCE, **options):
    """The recording of one kernel, and the output that it left."""

    def call(x, out):
        kernel = getattr(ladder.build(source, **options), name)
        with record({"x": x, "out": out}) as recording:
            kernel(x, out)
        return recording, out

    x = torch.arange(20.0) if x is None else x
    out = torch.zeros(len(x)) if out is None else out
    outcome = isolation.run(call, x, out, variant=traced_variant(), preload=["ladder.tracing"])
    assert outcome.output == ""
    return outcome.unwrap()


def tag(place):
    return place.code.rpartition("// ")[2]


@pytest.mark.parametrize(
    "name",
    [
        "scatter",
        "from_zero",
        "shared_total",
        "dynamic_scatter",
        "no_wait",
        "between_locks",
        "late_start",
        "tensor_add",
        "work_queue",
    ],
)
def test_a_race_is_found_on_a_small_input_with_both_lines(name):
    recording, _ = recorded(name)
    assert {(f.kind, tag(f.place), tag(f.other)) for f in recording.faults} == {
        ("data-race", name, name)
    }


def test_the_report_is_the_same_on_every_run():
    reports = {str(recorded("no_wait")[0].faults[0]) for _ in range(5)}
    assert len(reports) == 1
    assert "copy[i] = x[i]" in (report := reports.pop()) and "copy[n - 1 - i]" in report


@pytest.mark.parametrize("length", [5, 200])
@pytest.mark.parametrize(
    "name", ["reduce", "one_chunk", "per_thread", "reused_memory", "locks", "openmp"]
)
def test_correct_threading_raises_no_alarm_and_still_computes(name, length):
    x = torch.arange(float(length))
    recording, out = recorded(name, x)
    assert recording.faults == [] and recording.unseen == []
    assert out.sum() == x.sum()


@pytest.mark.parametrize(("length", "parallel"), [(100, False), (40_000, True)])
def test_a_region_says_whether_it_would_have_used_threads(length, parallel):
    (region,) = recorded("reduce", torch.ones(length))[0].regions
    assert (tag(region.place), region.parallel, region.length) == ("reduce", parallel, length)


def test_touches_name_the_argument_and_notice_the_gaps_in_a_view():
    recording, _ = recorded("flat_copy", torch.arange(8.0)[::2])
    seen = [(t.argument, t.write, t.outside_view, t.lowest, t.highest) for t in recording.touches]
    assert seen == [
        ("x", False, False, 0, 8),
        ("out", True, False, 0, 12),
        ("x", False, True, 4, 12),
    ]
    assert {tag(touch.place) for touch in recording.touches} == {"flat_copy"}


def test_views_of_one_storage_are_told_apart():
    x, out = torch.arange(8.0).chunk(2)
    recording, out = recorded("flat_copy", x, out)
    assert [(t.argument, t.outside_view) for t in recording.touches] == [
        ("x", False),
        ("out", False),
    ]
    assert out.tolist() == [0, 1, 2, 3]


def test_a_write_to_a_temporary_is_marked():
    (touch,) = recorded("lost_write", out=torch.zeros(8)[::2])[0].touches
    assert (touch.argument, touch.write, touch.temporary) == (None, True, True)


@pytest.mark.parametrize(
    ("name", "kind"),
    [("one_too_many", "out-of-bounds"), ("dangling", "use-after-free"), ("pairs", "misaligned")],
)
def test_bad_accesses_to_tensors(name, kind):
    (fault,) = recorded(name, torch.ones(9)[1:])[0].faults
    assert (fault.kind, tag(fault.place)) == (kind, name)


def test_threading_that_cannot_be_watched_runs_correctly_and_says_so():
    source = """
    #include <thread>
    void tasks(at::Tensor x, at::Tensor out) {
      float* data = out.data_ptr<float>();
      std::thread([&] { data[0] = 1; }).join();
      #pragma omp parallel
      {
        #pragma omp single
        #pragma omp task
        data[1] = 2;
        #pragma omp single
        data[2] = data[1] + 1;
      }
    }"""
    recording, out = recorded("tasks", source=source, functions=["tasks"])
    assert out[:3].tolist() == [1, 2, 3] and recording.faults == []
    assert "GOMP_task" in recording.unseen[0] and "std::thread" in recording.unseen[1]


def test_the_stable_abi_is_watched_too():
    source = """
    #include <torch/csrc/stable/library.h>
    #include <torch/csrc/stable/ops.h>
    void total(torch::stable::Tensor x, torch::stable::Tensor out) {
      torch::stable::parallel_for(0, x.numel(), 32768, [&](int64_t begin, int64_t end) {
        for (auto i = begin; i < end; ++i) *(float*)out.data_ptr() += 1;  // total
      });
    }
    STABLE_TORCH_LIBRARY(stable, m) { m.def("total(Tensor x, Tensor(a!) out) -> ()"); }
    STABLE_TORCH_LIBRARY_IMPL(stable, CPU, m) { m.impl("total", TORCH_BOX(&total)); }"""
    recording, out = recorded("total", source=source)
    assert [(fault.kind, tag(fault.place)) for fault in recording.faults] == [
        ("data-race", "total")
    ]
    assert out[0] == 20
