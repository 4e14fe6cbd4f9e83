import random

import pytest
import torch

from ladder import ops
from ladder.ops.reference.index_select import index_select as reference

TUNED = ["index_select/5_tuned.cpp", "sse2"]
MATRIX = [f"index_select/{name}.cpp" for name in ("1_down_columns", "2_along_rows")]


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


def test_the_reference_on_a_worked_example():
    x = torch.arange(6.0).view(2, 3)
    assert reference(x, 1, torch.tensor([2, 0, 2])).tolist() == [[2, 0, 2], [5, 3, 5]]


@pytest.mark.parametrize("stage", MATRIX + TUNED)
def test_random_shapes_strides_and_dtypes(stage, built, lay_out):
    rng = random.Random(0)
    for _ in range(400 if stage in TUNED else 60):
        dims = rng.randint(1, 4) if stage in TUNED else 2
        longest = [40_000, 300, 40, 12][dims - 1]
        shape = [
            rng.choice([1, 3, rng.randint(0, 20), rng.randint(8, longest)]) for _ in range(dims)
        ]
        x = lay_out(torch.rand(shape, dtype=rng.choice([torch.float32, torch.float64])), rng)
        if shape[0] and rng.random() < 0.1:
            x = x[:1].expand(shape)
        dim = rng.randrange(-dims, dims)
        count = rng.choice([0, 1, rng.randint(2, 20), rng.randint(8, longest)]) * (shape[dim] > 0)
        index = torch.randint(
            shape[dim] or 1, (count,), dtype=rng.choice([torch.int32, torch.int64])
        )
        index, expected = lay_out(index, rng), reference(x, dim, index)
        out = lay_out(torch.zeros_like(expected), rng)
        built(stage).index_select_out(x, dim, index, out)
        assert torch.equal(out, expected), (x.shape, x.stride(), dim, out.stride())
        assert torch.equal(built(stage).index_select(x, dim, index), expected)


@pytest.mark.parametrize("stage", TUNED)
@pytest.mark.parametrize("dim", [0, 1])
def test_an_output_large_enough_to_stream(stage, built, dim):
    x = torch.rand(17_001, 251)
    index, around = torch.randperm(x.size(dim)), torch.zeros(x.numel() + 6)
    out = around[3:-3].view(x.shape)
    built(stage).index_select_out(x, dim, index, out)
    assert torch.equal(out, reference(x, dim, index))
    assert not around[:3].any() and not around[-3:].any()
    assert torch.equal(built(stage).index_select(x, dim, index), out)


X, INDEX = torch.ones(2, 3), torch.tensor([0, 2])


@pytest.mark.parametrize("stage", MATRIX + TUNED[:1])
@pytest.mark.parametrize(
    ("args", "error", "message"),
    [
        ((X, 1, torch.tensor([0, 3])), IndexError, r"index\[1\] is 3"),
        ((X, 1, torch.tensor([-1])), IndexError, r"index\[0\] is -1"),
        ((X, 1, torch.tensor([2**32])), IndexError, "out of range"),
        ((X[:0], 1, torch.tensor([3])), IndexError, "out of range"),
        ((X[:0], 0, torch.tensor([0])), IndexError, "out of range"),
        ((X, 2, INDEX), IndexError, "dim must be from -2 to 1"),
        ((X, 1, INDEX.float()), TypeError, "index must be int64 or int32"),
        ((X, 1, INDEX[None]), ValueError, "index must have one dimension"),
        ((X.half(), 1, INDEX), TypeError, "x must be float32 or float64"),
        ((X, 1, INDEX, torch.ones(2, 3)), ValueError, "out must have shape"),
        ((X, 1, INDEX, torch.ones(2, 2).double()), TypeError, "out must have the dtype"),
        ((X, 1, INDEX, torch.ones(2).expand(2, 2)), ValueError, "out must not overlap itself"),
        ((X, 1, INDEX, INDEX.view(torch.float32).view(2, 2)), RuntimeError, "overlap index"),
    ],
)
def test_bad_arguments_are_named(stage, built, args, error, message):
    function = built(stage).index_select if len(args) == 3 else built(stage).index_select_out
    with pytest.raises(error, match=message):
        function(*args)


def test_a_bad_index_leaves_out_untouched():
    out = torch.zeros(2, 2)
    with pytest.raises(IndexError):
        ops.index_select(X, 1, torch.tensor([0, 9]), out=out)
    assert not out.any()


@pytest.mark.parametrize("dim", [0, 1])
def test_permuting_in_place_is_right_or_refused(built, dim):
    x, index = torch.rand(40, 40), torch.randperm(40)
    for stage in MATRIX:
        with pytest.raises(RuntimeError, match="out must not overlap x"):
            built(stage).index_select_out(x, dim, index, x)
    expected = reference(x, dim, index)
    assert ops.index_select(x, dim, index, out=x) is x
    assert torch.equal(x, expected)


@pytest.mark.parametrize("dim", [0, 1])
def test_offsets_past_32_bits(far_apart, dim):
    index = torch.tensor([4, 0, 3] * 7)
    for x in (far_apart(5, 5), far_apart(5, 40), far_apart(5, 40).t()):
        assert torch.equal(ops.index_select(x, dim, index), reference(x.contiguous(), dim, index))
