"""Every CPU stage in kernels/, and every operator in ladder.ops, passes the checker."""

from importlib import import_module

import pytest
import torch

import ladder
from ladder.paths import MATERIAL

PAIRS = torch.tensor([[0, 0, 0, 1, 2, 3], [1, 2, 3, 2, 4, 4]])
EXAMPLES = {
    "block_sum": lambda: (torch.randn(10, 19), 4),
    "add": lambda: (torch.randn(9, 5), torch.randn(9, 5)),
    "index_select": lambda: (torch.randn(9, 21), 1, torch.randint(21, (19,))),
    "three_nn": lambda: (torch.randn(2, 19, 3), torch.randn(2, 37, 3)),
    "cube_select": lambda: (torch.rand(2, 37, 3), 0.4),
    "message_pass": lambda: (
        torch.randn(5, 6),
        torch.cat([PAIRS, PAIRS.flip(0)], 1),
        torch.randn(6, 6) / 2,
        torch.randn(6, 6) / 2,
        3,
    ),
}
STAGES = sorted(
    f"{name}/{path.name}"
    for name in EXAMPLES
    for path in (MATERIAL / "kernels" / name).glob("[0-9]*.cpp")
)


def task(name):
    torch.manual_seed(0)
    return getattr(import_module(f"ladder.ops.reference.{name}"), name), EXAMPLES[name]()


def assert_fully_passed(report):
    assert report.ok, report
    assert "tools" not in [gap.category for gap in report.not_tested], report


@pytest.mark.parametrize("stage", STAGES)
def test_a_stage_passes(stage):
    name = stage.partition("/")[0]
    module, (reference, example) = ladder.build(ladder.stage(stage)), task(name)
    assert_fully_passed(ladder.check(getattr(module, name), reference, *example))
    if into := module.exports.get(f"{name}_out"):
        assert_fully_passed(ladder.check(into, reference, *example, out=reference(*example)))


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_operator_passes_with_its_gradients(name):
    reference, example = task(name)
    for x in example:
        if isinstance(x, torch.Tensor) and x.is_floating_point() and name != "cube_select":
            x.requires_grad_()
    assert_fully_passed(ladder.check(getattr(ladder.ops, name), reference, *example))
