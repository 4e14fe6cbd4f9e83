import ctypes
import time

import numpy as np
import pytest
import torch

import ladder
from ladder.isolation import KernelFailure
from ladder.timing import Disagreement

X = torch.arange(12.0).view(3, 4)


def race(contenders, *args, **options):
    return ladder.race(contenders, *args, seconds=0.01, **options)


def test_tensors_arrays_and_lists_race_together():
    contenders = {
        "torch": lambda x: x.sum(0),
        "NumPy": lambda x: x.numpy().sum(0),
        "lists": lambda x: [sum(column) for column in zip(*x.tolist(), strict=True)],
    }
    result = race(contenders, X, bytes_moved=X.nbytes)
    assert list(result) == list(contenders)
    assert all(0 < t.low <= t.median <= t.high and t.gb_per_s > 0 for t in result.values())


def test_a_wrong_contender_is_named_and_not_timed():
    with pytest.raises(Disagreement, match="'wrong' differs from 'right'"):
        race({"right": lambda x: x + 1, "wrong": lambda x: x + 2}, X)


def test_another_summation_order_is_not_a_disagreement():
    x = torch.randn(4096, 8, generator=torch.Generator().manual_seed(0))
    assert (
        len(race({"cascade": lambda x: x.sum(0), "reversed": lambda x: x.numpy()[::-1].sum(0)}, x))
        == 2
    )


def test_compare_judges_in_place_of_equality():
    contenders = {"first": lambda x: torch.tensor(0), "second": lambda x: torch.tensor(1)}

    def same_value(got, expected, x):
        return x[got] == x[expected]

    assert len(race(contenders, torch.tensor([5.0, 5.0]), compare=same_value)) == 2
    with pytest.raises(Disagreement):
        race(contenders, torch.tensor([5.0, 4.0]), compare=same_value)


def test_a_new_result_races_against_both_kinds_of_out():
    def returns_nothing(x, out):
        out.copy_(x * 2)

    contenders = {
        "new": lambda x, out: x * 2,
        "returns out": lambda x, out: torch.mul(x, 2, out=out),
        "returns nothing": returns_nothing,
    }
    out = torch.full_like(X, torch.nan)
    assert len(race(contenders, X, out)) == 3
    assert out.isnan().all()


def test_an_idle_contender_does_not_inherit_the_answer_of_the_one_before():
    def works(x, out):
        out.copy_(x)

    with pytest.raises(Disagreement, match="'idle'"):
        race({"works": works, "idle": lambda x, out: None}, X, torch.zeros_like(X))


def test_a_contender_that_spoils_its_input_disagrees():
    with pytest.raises(Disagreement, match="argument 1"):
        race({"clean": lambda x: x * 2, "dirty": lambda x: x.mul_(2).clone()}, X)


@pytest.mark.parametrize("x", [torch.ones(3), np.ones(3)])
def test_every_call_sees_the_original_arguments(x):
    def doubles(x):
        assert x[0] == 1
        x *= 2

    assert len(race({"a": doubles, "b": doubles}, x)["a"].samples) >= 3


def test_threads_apply_in_the_race_only():
    def on_three(x):
        assert torch.get_num_threads() == 3

    before = torch.get_num_threads()
    assert race({"a": on_three}, X, threads=3).threads == 3
    assert torch.get_num_threads() == before


def test_a_crash_names_the_contender_and_spares_the_caller():
    with pytest.raises(KernelFailure, match=r"(?s)SIGSEGV.*'null'"):
        race({"fine": lambda x: x, "null": lambda x: ctypes.string_at(0)}, X)


def test_an_endless_contender_is_stopped():
    with pytest.raises(KernelFailure, match=r"(?s)still running.*'endless'"):
        race({"endless": lambda: time.sleep(600)}, timeout=1)


def test_a_simulated_kernel_is_labelled(monkeypatch):
    monkeypatch.setenv("LADDER_SIMULATE", "1")
    source = """
    __global__ void twice_kernel(float* x) { x[threadIdx.x] *= 2; }
    at::Tensor twice(at::Tensor x) {
      at::Tensor out = x.clone();
      twice_kernel<<<1, out.numel()>>>(out.data_ptr<float>());
      return out;
    }"""
    module = ladder.build(source, functions=["twice"], cuda=True)
    result = race({"cuda": lambda x: module.twice(x), "torch": lambda x: x * 2}, X)
    assert [timing.backend for timing in result.values()] == ["simulator", "cpu"]


@pytest.mark.parametrize(
    ("contenders", "options", "message"),
    [
        ([torch.sum], {}, "dict of functions"),
        ({"called already": X.sum()}, {}, "dict of functions"),
        ({}, {}, "nothing to time"),
        ({"a": torch.sum}, {"threads": 0}, "threads must be"),
    ],
)
def test_bad_arguments_are_named(contenders, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        race(contenders, X, **options)
