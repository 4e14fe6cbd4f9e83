import random
import shutil
import subprocess

import numpy as np
import pytest
import torch

import ladder
from ladder import ops

TUNED = ["add/4_tuned.cpp", "sse2"]
FLAT = [f"add/{name}.cpp" for name in ("1_plain", "2_huge_pages", "3_streaming")]


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


@pytest.mark.parametrize("stage", FLAT + TUNED)
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_every_length_and_alignment(stage, built, dtype):
    rng = random.Random(0)
    # The last is long enough for huge pages and streaming stores.
    for count in [*range(70), 100_003, 2**24 // dtype.itemsize + 3]:
        a, b, around = torch.rand(3, count + 16, dtype=dtype)
        start, expected = rng.randrange(16), around.clone()
        a, b = a[3 : 3 + count], b[:count]
        expected[start : start + count] = a + b
        built(stage).add_out(a, b, around[start : start + count])
        assert torch.equal(around, expected)
        assert torch.equal(built(stage).add(a, b), a + b)


@pytest.mark.parametrize("stage", TUNED)
def test_random_shapes_and_strides(stage, built, lay_out):
    rng = random.Random(0)
    for _ in range(200):
        shape = [rng.choice([0, 1, 2, 5, 17, 40]) for _ in range(rng.randint(0, 3))]
        dtype, layout = rng.choice([torch.float32, torch.float64]), rng.random()
        alike = rng.random() < 0.5
        a, b, out = (
            lay_out(torch.rand(shape, dtype=dtype), random.Random(layout) if alike else rng)
            for _ in range(3)
        )
        if shape and shape[0] and rng.random() < 0.2:
            a = a[:1].expand(shape)
        built(stage).add_out(a, b, out)
        assert torch.equal(out, a + b)
        assert torch.equal(built(stage).add(a, b), a + b)


@pytest.mark.parametrize("stage", FLAT)
def test_early_stages_refuse_what_they_cannot_walk(stage, built):
    x = torch.ones(4, 4)
    with pytest.raises(RuntimeError, match="b must be contiguous"):
        built(stage).add(x, x.t())
    with pytest.raises(RuntimeError, match="out must not partly overlap"):
        built(stage).add_out(x[:3], x[:3], x[1:])


@pytest.mark.parametrize(
    "views",
    [
        lambda x: (x, x, x),
        lambda x: (x[:-1], x[1:], x[1:]),
        lambda x: (x, x.t(), x),
        lambda x: (x[:, 0], x[:, 1], x[:, 2]),
        lambda x: (x[:1].expand(x.shape), x, x),
        lambda x: [torch.from_numpy(part) for part in (x.numpy()[:-1],) * 2 + (x.numpy()[1:],)],
    ],
    ids=["in place", "shifted", "transposed", "interleaved", "expanded", "separate storages"],
)
def test_an_overlapping_out_gets_the_right_sum(views):
    a, b, out = views(torch.rand(300, 300))
    expected = a + b
    assert ops.add(a, b, out=out) is out
    assert torch.equal(out, expected)


X = torch.ones(3, 3)


@pytest.mark.parametrize(
    ("args", "error", "message"),
    [
        ((X.long(), X.long()), TypeError, "a must be float32 or float64"),
        ((X, X.double()), TypeError, "b must have the dtype of a"),
        ((X, X[0]), ValueError, "b must have shape"),
        ((X, X, X.double()), TypeError, "out must have the dtype"),
        ((X, X, torch.ones(9)), ValueError, "out must have shape"),
        ((X, X, torch.ones(3).expand(3, 3)), ValueError, "out must not overlap itself"),
        ((X, X, torch.ones(5).unfold(0, 3, 1)), ValueError, "out must not overlap itself"),
        ((X, X.to("meta")), RuntimeError, "device"),
        ((X, np.ones((3, 3))), RuntimeError, "'b'"),
    ],
)
def test_bad_arguments_are_named(args, error, message):
    with pytest.raises(error, match=message):
        ops.add(*args)


def test_nan_and_infinity():
    a = torch.tensor([torch.nan, torch.inf, torch.inf, 1.0]).repeat(9)
    b = torch.tensor([1.0, -torch.inf, 1.0, 1.0]).repeat(9)
    torch.testing.assert_close(ops.add(a, b), a + b, equal_nan=True)


def test_offsets_past_32_bits(far_apart):
    x = far_apart(5, 9)
    expected = x.contiguous() * 2
    assert torch.equal(ops.add(x, x), expected)
    assert torch.equal(ops.add(x, x, out=x), expected)


@pytest.mark.skipif(not shutil.which("cmake"), reason="needs CMake")
@pytest.mark.skipif(bool(torch.version.cuda), reason="CMake would need the CUDA toolkit too")
def test_the_standalone_program_shows_the_rebinding(tmp_path):
    source, torch_files = ladder.stage("add/standalone"), torch.utils.cmake_prefix_path
    for options in (
        ["-S", source, "-B", tmp_path, f"-DCMAKE_PREFIX_PATH={torch_files}"],
        ["--build", tmp_path],
    ):
        subprocess.run(["cmake", *options], check=True)
    printed = subprocess.check_output([tmp_path / "rebinding"], text=True)
    assert "c = a + b: new memory" in printed
    assert "add_out(c, a, b): the same memory" in printed


@pytest.mark.parametrize("sizes", [(1, 3, 4), (2, 1, 4), (1, 1, 4), (1, 1, 1)])
def test_the_fake_has_the_strides_of_a_sum_with_an_expanded_input(sizes):
    a, b = torch.rand(sizes).expand(2, 3, 4), torch.rand(4, 3, 2).permute(2, 1, 0)
    on_meta = (torch.empty_strided(x.shape, x.stride(), device="meta") for x in (a, b))
    assert torch.equal(ops.add(a, b), a + b)
    assert ops.add(a, b).stride() == ops.add(*on_meta).stride()
