"""Every CPU stage of block_sum, add and index_select passes the checker, sanitizers included."""

import pytest
import torch

import ladder
from ladder import ops
from ladder.ops.reference.add import add
from ladder.ops.reference.block_sum import block_sum
from ladder.ops.reference.index_select import index_select


def block_sums():
    yield torch.rand(37, 9), 4


def wide_and_long_block_sums():
    yield torch.rand(37, 9, requires_grad=True), 4
    yield torch.rand(21, 603), 8
    yield torch.rand(1100, 3), 1050


def sums():
    yield torch.rand(7, 11), torch.rand(7, 11)


def sums_with_out():
    yield *next(sums()), torch.rand(7, 11)


def selections():
    yield torch.rand(9, 21), 1, torch.randperm(21)
    yield torch.rand(9, 21), 0, torch.tensor([8, 0, 8])


def selections_with_out():
    yield torch.rand(9, 21), 1, torch.randperm(21), torch.rand(9, 21)


def assert_passes(function, reference, inputs):
    report = ladder.check(function, reference, inputs=inputs, seed=0)
    assert report.ok, report
    return report


@pytest.mark.parametrize(
    ("stage", "reference", "inputs"),
    [
        *(
            (f"block_sum/{name}.cpp", block_sum, block_sums)
            for name in ("2_item", "3_data_ptr", "4_accessor", "6_threads")
        ),
        *((f"add/{name}.cpp", add, sums) for name in ("1_plain", "2_huge_pages", "3_streaming")),
        *(
            (f"index_select/{name}.cpp", index_select, selections)
            for name in ("1_down_columns", "2_along_rows")
        ),
    ],
)
def test_teaching_stage(stage, reference, inputs, built):
    assert_passes(getattr(built(stage), reference.__name__), reference, inputs)


@pytest.mark.parametrize(
    ("operator", "reference", "inputs"),
    [
        (ops.block_sum, block_sum, wide_and_long_block_sums),
        (ops.add, add, sums),
        (ops.add, add, sums_with_out),
        (ops.index_select, index_select, selections),
        (ops.index_select, index_select, selections_with_out),
    ],
)
def test_operator(operator, reference, inputs):
    refused = assert_passes(operator, reference, inputs).refused
    assert {gap.category for gap in refused} <= {"dtype"}, refused
