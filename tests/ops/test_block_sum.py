import random

import pytest
import torch

import ladder
from ladder import ops
from ladder.ops.reference.block_sum import block_sum as reference

TUNED = ["block_sum/7_tuned.cpp", "sse2"]
TEACHING = [f"block_sum/{name}.cpp" for name in ("2_item", "3_data_ptr", "4_accessor", "6_threads")]


def whole_numbers(*shape, dtype=torch.float32):
    """Their sums are exact in any order, so one missing term shows in however long a sum."""
    return torch.randint(1, 10, shape, generator=torch.Generator().manual_seed(0)).to(dtype)


def test_the_reference_on_a_worked_example():
    x = torch.arange(10.0).view(5, 2)
    assert reference(x, 2).tolist() == [[2, 4], [10, 12], [8, 9]]


@pytest.mark.parametrize("block", [1, 3, 7, 100])
def test_python_loops(block):
    loops, x = ladder.load(ladder.stage("block_sum/1_loops.py")), whole_numbers(4, 7).t()
    expected = reference(x, block).tolist()
    assert loops.block_sum_lists(x.tolist(), block) == expected
    assert loops.block_sum_numpy(x.numpy(), block).tolist() == expected
    assert loops.block_sum_tensors(x, block).tolist() == expected


@pytest.mark.parametrize("stage", TEACHING + TUNED)
def test_random_shapes_strides_and_dtypes(stage, built, lay_out):
    rng, most = random.Random(0), 300 if "item" in stage else 300_000
    for _ in range(400 if stage in TUNED else 40):
        cols = rng.choice([0, 1, rng.randint(2, 70), rng.randint(2, 700), rng.randint(2, 9000)])
        rows = rng.randint(0, min(rng.choice([20, 300, 3000, 300_000]), most // (cols + 1)))
        block = rng.choice([1, 2, rng.randint(3, 40), rng.randint(500, 1100), rows + 1, 2**63 - 1])
        dtype = torch.float32 if "ptr" in stage else rng.choice([torch.float32, torch.float64])
        x = lay_out(whole_numbers(rows, cols, dtype=dtype), rng)
        if rng.random() < 0.15 and x.numel():
            x = rng.choice([x[:1], x[:, :1]]).expand(rows, cols)
        got = built(stage).block_sum(x, block)
        assert torch.equal(got, reference(x, min(block, rows + 1))), (x.shape, x.stride(), block)
        assert got.is_contiguous()


@pytest.mark.parametrize("stage", TUNED)
@pytest.mark.parametrize(("cols", "block"), [(3, 700), (9, 16), (100, 7), (300, 1100)])
def test_short_rows_that_do_not_fit_in_cache(stage, built, cols, block):
    x = whole_numbers(2**22 // cols + 5, cols)
    assert torch.equal(built(stage).block_sum(x, block), reference(x, block))


@pytest.mark.parametrize("stage", TUNED)
def test_the_backward_kernel_on_random_shapes_and_strides(stage, built, lay_out):
    rng = random.Random(0)
    for _ in range(100):
        rows, cols = rng.randint(0, rng.choice([9, 5000])), rng.choice([0, 1, rng.randint(2, 70)])
        block = rng.choice([1, rng.randint(2, 40), rows + 1])
        grad = lay_out(whole_numbers(-(-rows // block), cols), rng)
        expected = grad[torch.arange(rows) // block]
        assert torch.equal(built(stage).block_sum_backward(grad, block, rows), expected)


@pytest.mark.parametrize("stage", TEACHING + TUNED[:1])
@pytest.mark.parametrize(
    ("x", "block", "error", "message"),
    [
        (torch.ones(4), 2, ValueError, "x must have shape"),
        (torch.ones(4, 2, dtype=torch.int32), 2, TypeError, "x must be float32"),
        (torch.ones(4, 2), 0, ValueError, "block must be at least 1"),
    ],
)
def test_bad_arguments_are_named(stage, built, x, block, error, message):
    with pytest.raises(error, match=message):
        built(stage).block_sum(x, block)


def test_the_pointer_stage_refuses_float64(built):
    with pytest.raises(TypeError, match="x must be float32"):
        built("block_sum/3_data_ptr.cpp").block_sum(torch.ones(2, 2).double(), 1)


def test_nan_and_infinity_stay_in_their_own_sums():
    x = whole_numbers(64, 9)
    x[0, 8], x[17, 0], x[40, 3], x[41, 3] = torch.nan, torch.inf, torch.inf, -torch.inf
    torch.testing.assert_close(ops.block_sum(x, 16), reference(x, 16), equal_nan=True)


def test_a_long_sum_keeps_its_accuracy():
    x = torch.full((1, 3), 0.1).expand(2**24, 3)
    torch.testing.assert_close(ops.block_sum(x, len(x)), x[:1] * len(x), rtol=1e-5, atol=0)


def test_the_result_does_not_depend_on_the_threads():
    x, results = torch.rand(2000, 700, generator=torch.Generator().manual_seed(0)), []
    for threads in (1, 3):
        with ladder.timing.using_threads(threads):
            results.append(ops.block_sum(x, 900))
    assert torch.equal(*results)


def test_offsets_and_row_counts_past_32_bits(far_apart):
    for x in (far_apart(5, 9), far_apart(5, 600), far_apart(5, 40).t()):
        assert torch.equal(ops.block_sum(x, 2), reference(x.contiguous(), 2))
    ones = torch.ones(1, 1).expand(2**31 + 5, 1)
    assert ops.block_sum(ones, 2**30).tolist() == [[2**30], [2**30], [5]]


@pytest.mark.parametrize("use", [torch.sum, lambda y: torch.cat([y, y * 2], 1).t().square().sum()])
def test_expanded_and_sliced_gradients(use):
    x = whole_numbers(11, 3).requires_grad_()
    got, expected = (torch.autograd.grad(use(f(x, 4)), x)[0] for f in (ops.block_sum, reference))
    assert torch.equal(got, expected)
