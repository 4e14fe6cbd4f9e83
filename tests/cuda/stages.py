"""Every CUDA stage, with seeded arguments on which it must equal its reference exactly.

Values are small whole numbers, so no order of summation rounds, and ties are common.
"""

import json
import random
from functools import cache
from importlib import import_module

import torch

import ladder
from ladder.bench import graphs
from ladder.paths import MATERIAL

KERNELS = MATERIAL / "kernels"
STAGES = sorted(path.relative_to(KERNELS).as_posix() for path in KERNELS.glob("*/*.cu"))
TUNED = [stage for stage in STAGES if stage.endswith("_tuned.cu")]


@cache
def module(stage):
    return ladder.build(KERNELS / stage)


def operator(stage):
    return stage.split("/")[0]


def function(stage):
    return getattr(module(stage), operator(stage))


def reference(stage):
    return getattr(import_module(f"ladder.ops.reference.{operator(stage)}"), operator(stage))


def notebook_cells():
    """The notebook, the words of the magic and the body of each CUDA cell."""
    for path in sorted((MATERIAL / "notebooks").glob("*.ipynb")):
        for cell in json.loads(path.read_text(encoding="utf-8"))["cells"]:
            magic, _, body = "".join(cell["source"]).partition("\n")
            if magic.startswith("%%kernel") and "__global__" in body:
                yield path, magic.split(), body


def arguments(stage, count, seed=0):
    rng = random.Random(seed)
    torch.manual_seed(seed)
    draw = globals()[f"_{operator(stage)}"]
    for _ in range(count):
        args = draw(rng, rng.choice([torch.float32, torch.float64]), stage in TUNED)
        yield tuple(laid_out(arg, rng) if torch.is_tensor(arg) else arg for arg in args)


def laid_out(values, rng):
    """The same values, perhaps with their dimensions in another order, gaps or an offset."""
    style = rng.choice(["dense", "dense", "dense", "reversed", "padded", "offset", "gaps"])
    order = range(values.dim()) if style == "reversed" else reversed(range(values.dim()))
    strides, span = [0] * values.dim(), 2 if style == "gaps" else 1
    for dim in order:
        strides[dim] = span
        span = span * max(values.size(dim), 1) + (rng.choice([1, 4]) if style == "padded" else 0)
    storage = values.new_full((span + 1,), torch.nan if values.is_floating_point() else -7)
    return storage.as_strided(values.shape, strides, int(style == "offset")).copy_(values)


def on_device(args, device):
    """Copies with the same strides and offsets, which `Tensor.to` would not keep."""

    def move(x):
        whole = x.new_empty(0).set_(x.untyped_storage()).to(device, copy=True)
        return whole.as_strided(x.shape, x.stride(), x.storage_offset())

    return tuple(move(arg) if torch.is_tensor(arg) else arg for arg in args)


def assert_same(got, expected):
    torch.testing.assert_close(got, expected, rtol=0, atol=0, equal_nan=True, check_device=False)


def whole(shape, dtype, most=8):
    return torch.randint(-most, most + 1, shape).to(dtype)


def _block_sum(rng, dtype, tuned):
    rows, cols = rng.choice([0, 1, 17, 130, 700, 4500]), rng.choice([0, 1, 3, 9, 32, 33, 68])
    return whole((rows, cols), dtype), rng.choice([1, 2, 16, 65, 129, 4200, 2**40])


def _add(rng, dtype, tuned):
    shape = rng.choice([(), (0,), (3,), (1027,), (4096,), (33, 65), (3, 4, 5)])
    return whole(shape, dtype), whole(shape, dtype)


def _index_select(rng, dtype, tuned):
    shapes = [(0, 5), (1, 1), (70, 9), (37, 256), (300, 12), (3, 4096), (2, 4100)]
    x = whole(rng.choice(shapes + [(50,), (5, 6, 8), (2, 3, 4, 5)] * tuned), dtype, 1000)
    dim = rng.randrange(-x.dim(), x.dim())
    size = x.size(dim)
    picks = rng.choice([0, 1, size // 2, size, 2 * size + 1]) if size else 0
    kind = rng.choice([torch.int32, torch.int64])
    return x, dim, torch.randint(max(size, 1), (picks,), dtype=kind)


def _cloud(rng, dtype, clouds, sizes):
    points = whole((clouds, rng.choice(sizes), 3), dtype, rng.choice([1, 6, 500]))
    for value in [torch.nan, torch.inf, -torch.inf] * (rng.random() < 0.3):
        points[torch.rand(points.shape) < 0.03] = value
    return points


def _three_nn(rng, dtype, tuned):
    clouds = rng.choice([0, 1, 1, 2, 3])
    queries = _cloud(rng, dtype, clouds, [0, 1, 33, 128, 300])
    return queries, _cloud(rng, dtype, clouds, [0, 1, 2, 3, 9, 128, 131, 600])


def _cube_select(rng, dtype, tuned):
    points = _cloud(rng, dtype, rng.choice([0, 1, 1, 2, 3]), [0, 1, 2, 33, 256, 530])
    return points, rng.choice([0.0, 1.0, 3.0, 200.0, torch.inf])


def _message_pass(rng, dtype, tuned):
    nodes, features = rng.choice([0, 1, 2, 7, 40, 40]), rng.choice([0, 1, 3, 8, 33])
    edges = graphs.random(nodes, rng.choice([0, 2, 4, 4]) * nodes) if nodes else torch.empty(2, 0)
    # Sparse weights keep the sums small enough to be exact.
    square = features, features
    weights = [whole(square, dtype, 1) * (torch.rand(square) * features < 2) for _ in range(2)]
    return whole((nodes, features), dtype, 2), edges.long(), *weights, rng.randrange(5)
