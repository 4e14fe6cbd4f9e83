"""The tuned block_sum, add and index_select pass the checker on each of their special paths."""

import pytest
import torch

import ladder
from ladder import ops
from ladder.ops.reference.add import add
from ladder.ops.reference.block_sum import block_sum
from ladder.ops.reference.index_select import index_select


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
