"""Mistakes in simulated CUDA, each beside the same kernel without it."""

from pathlib import Path

import pytest
import torch

import ladder


def found(trace):
    """Each fault's kind, with the tags of its lines."""
    return {
        (fault.kind, *(p.code.rpartition("// ")[2] for p in (fault.place, fault.other) if p))
        for fault in trace.faults
    }


@pytest.mark.parametrize(
    ("name", "a", "kind", "lines"),
    [
        ("past_shared", 1, "out-of-bounds", 1),
        ("past_shared", 2, "out-of-bounds", 1),
        ("past_constant", 1, "out-of-bounds", 1),
        ("unwritten", 1, "uninitialised-read", 1),
        ("refill", 1, "data-race", 2),
        ("across_blocks", 1, "data-race", 2),
        ("warp_only", 1, "data-race", 2),
        ("warp_only", 2, "data-race", 2),
        ("last_block", 1, "data-race", 2),
        ("one_flag", 1, "data-race", 2),
        ("divergent", 1, "barrier-divergence", 2),
    ],
)
def test_the_mistake_is_found_and_its_twin_passes(traced, name, a, kind, lines):
    assert found(traced(name, a)) == {(kind, *[name] * lines)}
    assert traced(name).faults == []


def test_a_missing_barrier_is_a_race_and_not_an_uninitialised_read(traced):
    (fault,) = traced("tiled", 33, 1).faults
    assert fault.kind == "data-race"
    assert {p.code.rpartition("// ")[2] for p in (fault.place, fault.other)} == {"fill", "drain"}
    assert (
        "thread (8, 0) of block (0, 0) writes 4 bytes at byte 32 of __shared__ tile"
        in fault.message
    )
    assert "thread (0, 0) of block (0, 0) reads it" in fault.message


def test_an_overrun_names_the_thread_and_the_element(traced):
    (fault,) = traced("strided", 1, x=torch.ones(50)).faults
    assert fault.message == (
        "thread 18 of block 1 reads element 50 of x's storage, "
        "past its end (50 elements, 200 bytes)."
    )


@pytest.mark.parametrize(("stride", "offset"), [(1, -1), (2**25, 0), (-(2**25), 0), (0, 2**20)])
def test_near_and_far_overruns(traced, stride, offset):
    assert found(traced("strided", stride, offset)) == {("out-of-bounds", "strided")}


def test_misaligned(traced):
    assert found(traced("wide", 0, 2)) == {("misaligned", "wide")}
    assert found(traced("wide", x=torch.ones(200)[1:])) == {("misaligned", "wide")}


@pytest.mark.parametrize(
    ("source", "freed", "kind"),
    [
        (0, False, None),
        (1, False, None),
        (0, True, "use-after-free"),
        (2, False, "host-pointer"),
        (3, False, "host-pointer"),
        (4, False, "host-pointer"),
        (5, False, "use-after-free"),
        (6, False, "out-of-bounds"),
        (7, False, "out-of-bounds"),
        (8, False, None),
    ],
)
def test_where_a_pointer_came_from(traced, source, freed, kind):
    assert found(traced("pointers", source, freed)) == ({(kind, "first")} if kind else set())


def test_a_plain_accessor_is_a_host_pointer(traced):
    assert found(traced("accessor", 1)) == {("host-pointer", "through")}
    assert traced("accessor").faults == []


def test_launch_mistakes(traced):
    for blocks, threads in [(0, 32), (1, 1025)]:
        assert found(traced("configured", blocks, threads)) == {("bad-launch", "configured")}
    assert found(traced("no_stream")) == {("default-stream", "no_stream")}


@pytest.mark.parametrize("name", ["idioms", "resized"])
def test_no_false_alarms(traced, name):
    assert traced(name).faults == []


def test_threads_that_agree_on_a_value_get_only_advice(traced):
    assert [advice.kind for advice in traced("one_flag").advice] == ["same-value-writes"]


def test_a_tensor_that_a_wrapper_holds_is_device_memory():
    source, held = Path(__file__).with_name("kernels.cu"), torch.ones(64)
    trace = ladder.trace(lambda out: ladder.build(source).strided(held, out, 1, 0), torch.zeros(64))
    assert trace.faults == [] and trace.loads.sectors == 8
