"""The CUDA stages on the simulator: their results, their refusals and their memory traffic."""

import random
import re

import numpy as np
import pytest
import torch

import ladder
from ladder.bench import graphs
from ladder.ops.reference.message_pass import message_pass
from tests.cuda import stages
from tests.cuda.stages import STAGES, TUNED, assert_same, function, module, whole

SELECTS = [stage for stage in STAGES if stage.startswith("index_select")]
SUM, ADD, SELECT = "block_sum/9_tuned.cu", "add/5_tuned.cu", "index_select/6_tuned.cu"
MESSAGES = "message_pass/6_tuned.cu"
EXAMPLES = {
    "add": lambda: (torch.randn(37, 12), torch.randn(37, 12)),
    "block_sum": lambda: (torch.randn(37, 36), 4),
    "index_select": lambda: (torch.randn(37, 12), 1, torch.randperm(12)),
    "three_nn": lambda: (torch.randn(2, 9, 3), torch.randn(2, 140, 3)),
    "cube_select": lambda: (whole((2, 20, 3), torch.float32), 6.0),
    "message_pass": lambda: (torch.randn(9, 4), graphs.random(9, 30), *torch.randn(2, 4, 4), 3),
}


def test_every_operator_has_a_tuned_stage():
    assert sorted(map(stages.operator, TUNED)) == sorted(ladder.ops.__all__)


@pytest.mark.parametrize("stage", TUNED)
def test_tuned_stage_is_last_and_has_the_schemas_of_the_cpu_one(stage):
    def schemas(path):
        joined = re.sub(r'"\s+"', "", path.read_text())
        return re.findall(r'm\.def\(\s*"(.*)"', joined)

    path = stages.KERNELS / stage
    assert path == max(path.parent.glob("*.cu"), key=lambda p: int(p.name.split("_")[0]))
    assert schemas(path) == schemas(next(path.parent.glob("*_tuned.cpp"))) != []


@pytest.mark.parametrize("stage", STAGES)
def test_equals_its_reference(stage):
    assert module(stage).backend == "simulator"
    for args in stages.arguments(stage, 120 if stage in (SUM, SELECT) else 40):
        assert_same(function(stage)(*args), stages.reference(stage)(*args))


@pytest.mark.parametrize("stage", STAGES)
def test_passes_the_checker(stage):
    torch.manual_seed(0)
    example = EXAMPLES[stages.operator(stage)]()
    report = ladder.check(function(stage), stages.reference(stage), *example)
    assert report.ok, report


@pytest.mark.parametrize("stage", TUNED)
def test_no_path_of_a_tuned_stage_has_a_fault(stage):
    cases = [args for args in stages.arguments(stage, 40, seed=1) if args[0].numel() < 50_000]
    call = function(stage)
    assert not ladder.trace(lambda cases: [call(*args) for args in cases], cases).faults


def test_block_sum_backward():
    for x, block in stages.arguments(SUM, 30):
        grad = stages.laid_out(function(SUM)(x, block), random.Random(block))
        expected = grad[torch.arange(len(x)) // block]
        assert_same(module(SUM).block_sum_backward(grad, block, len(x)), expected)


def test_message_pass_backward():
    for x, edges, w_node, w_edge, steps in stages.arguments(MESSAGES, 60):
        out, *kept = module(MESSAGES).message_pass_saving(x, edges, w_node, w_edge, steps)
        grad = whole(x.shape[::-1], x.dtype, 2).t()
        got = module(MESSAGES).message_pass_backward(grad, x, *kept, w_node, w_edge, steps)
        expected, pull_back = torch.func.vjp(
            lambda x, *weights, e=edges, s=steps: message_pass(x, e, *weights, s), x, w_node, w_edge
        )
        assert_same((out, got), (expected, pull_back(grad)))


def test_message_pass_keeps_its_dtype_under_autocast():
    args = EXAMPLES["message_pass"]()
    with torch.autocast("cpu"):
        got = function(MESSAGES)(*args)
    assert_same(got, function(MESSAGES)(*args))


@pytest.mark.parametrize("stage", [ADD, *SELECTS])
def test_out_in_any_layout(stage):
    rng = random.Random(0)
    for args in stages.arguments(stage, 25):
        expected = stages.reference(stage)(*args)
        out = stages.laid_out(torch.zeros_like(expected), rng)
        getattr(module(stage), f"{stages.operator(stage)}_out")(*args, out)
        assert_same(out, expected)


def test_out_may_overlap_an_input():
    x = torch.arange(2004.0)
    module(ADD).add_out(x[:-4], x[:-4], x[4:])
    assert_same(x[4:], 2 * torch.arange(2000.0))
    x = torch.arange(60.0).view(15, 4)
    expected = x.flip(0)
    module(SELECT).index_select_out(x, 0, torch.arange(14, -1, -1), x)
    assert_same(x, expected)


@pytest.mark.parametrize("stage", SELECTS)
@pytest.mark.parametrize("dim", [0, 1])
@pytest.mark.parametrize("bad", [-1, 8, 2**32])
def test_a_bad_index_stops_the_kernel(stage, dim, bad):
    with pytest.raises(RuntimeError, match="index is out of range"):
        function(stage)(torch.ones(8, 8), dim, torch.tensor([0, bad]))


@pytest.mark.parametrize(
    "edges, message",
    [
        ([[0, 3], [3, 0]], "no row of x"),
        ([[0, -1], [-1, 0]], "no row of x"),
        ([[0, 1, 0], [1, 0, 1]], "twice"),
        ([[0, 1, 1], [1, 0, 2]], "one way"),
    ],
)
def test_bad_edges_stop_the_kernel(edges, message):
    with pytest.raises(RuntimeError, match=message):
        function(MESSAGES)(torch.ones(3, 2), torch.tensor(edges), torch.eye(2), torch.eye(2), 2)


def test_a_forged_graph_stops_the_backward():
    x, edges, *rest = EXAMPLES["message_pass"]()
    out, graph, saved = module(MESSAGES).message_pass_saving(x, edges, *rest)
    with pytest.raises(RuntimeError, match="graph must be"):
        module(MESSAGES).message_pass_backward(out, x, graph + 1000, saved, *rest)


def test_offsets_past_32_bits_are_right_or_refused(tmp_path):
    holes = np.memmap(tmp_path / "holes", np.float32, "w+", shape=4 * 2**30 + 36)
    (tmp_path / "holes").unlink()
    x = torch.from_numpy(holes).as_strided((5, 36), (2**30, 1)).copy_(whole((5, 36), torch.float32))
    for view in x, x[:, :3], x.t():
        assert_same(function(SUM)(view, 2), stages.reference(SUM)(view, 2))
    index = torch.tensor([4, 0, 3, 3, 1])
    for stage in SELECTS:
        for dim in 0, 1:
            assert_same(function(stage)(x, dim, index), x.index_select(dim, index))
    with pytest.raises(ValueError, match="32-bit"):
        function("block_sum/5_packed.cu")(x, 2)


@pytest.mark.parametrize(
    "stage, make, efficiency",
    [
        (ADD, lambda: (torch.ones(4096), torch.ones(4096)), 1),
        (SUM, lambda: (torch.ones(256, 128), 16), 1),
        (SUM, lambda: (torch.ones(64, 256).t(), 16), 1),
        (SUM, lambda: (torch.ones(4096, 9), 16), 0.85),
        (SELECT, lambda: (torch.ones(64, 256), 1, torch.randperm(256)), 1),
        (SELECT, lambda: (torch.ones(256, 64), 0, torch.randperm(256)), 1),
        (
            MESSAGES,
            lambda: (torch.ones(50, 64), graphs.molecules(2), *torch.ones(2, 64, 64), 3),
            0.9,
        ),
    ],
)
def test_tuned_stages_waste_few_sectors(stage, make, efficiency):
    torch.manual_seed(0)
    trace = ladder.trace(function(stage), *make())
    assert trace.fewest_sectors >= efficiency * trace.sectors, trace


def test_each_three_nn_stage_makes_fewer_loads():
    queries, points = torch.rand(1, 256, 3), torch.rand(1, 512, 3)
    names = "5_per_query", "6_tiled", "7_tuned"
    plain, tiled, tuned = (
        ladder.trace(function(f"three_nn/{n}.cu"), queries, points) for n in names
    )
    assert tiled.loads.requests < plain.loads.requests / 50
    assert tuned.shared_loads.requests <= tiled.shared_loads.requests / 8
    assert tiled.bank_conflicts == tuned.bank_conflicts == 0
