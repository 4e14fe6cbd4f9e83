"""The tuned operators pass the checker on each of their special paths."""

import pytest
import torch

import ladder
from ladder import ops
from ladder.bench import graphs
from ladder.ops.reference.add import add
from ladder.ops.reference.block_sum import block_sum
from ladder.ops.reference.index_select import index_select
from ladder.ops.reference.message_pass import message_pass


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
    yield torch.rand(9, 37), 0, torch.tensor([8, 0, 8])


def selections_with_out():
    yield torch.rand(9, 21), 1, torch.randperm(21), torch.rand(9, 21)


def graphs_of_several_tiles():
    torch.manual_seed(0)
    for edges in graphs.molecules(10), graphs.random(250, 500):
        x, w_node, w_edge = (torch.rand(rows, 3, requires_grad=True) for rows in (250, 3, 3))
        yield x, edges, w_node, w_edge, 3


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
        (ops.message_pass, message_pass, graphs_of_several_tiles),
    ],
)
def test_operator(operator, reference, inputs):
    refused = assert_passes(operator, reference, inputs).refused
    assert {gap.category for gap in refused} <= {"dtype"}, refused
