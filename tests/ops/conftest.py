import functools
import platform
import random
import shutil

import numpy as np
import pytest
import torch

import ladder
from ladder.ops import registration


@pytest.fixture(scope="session")
def lay_out():
    """The same values with a random order of dimensions, gaps and offset; the gaps hold NaN."""

    def lay_out(values, rng: random.Random):
        style = rng.choice(["dense", "dense", "permuted", "gaps", "both"])
        order = list(range(values.dim()))
        if style in ("permuted", "both"):
            rng.shuffle(order)
        gaps = style in ("gaps", "both")
        strides, span = [0] * values.dim(), 1
        for dim in reversed(order):
            strides[dim] = span * (rng.choice([1, 2]) if gaps else 1)
            span = strides[dim] * max(values.size(dim), 1) + (rng.choice([0, 3]) if gaps else 0)
        offset = rng.choice([0, 1, 5])
        storage = values.new_full((offset + span,), torch.nan if values.is_floating_point() else -7)
        return storage.as_strided(values.shape, strides, offset).copy_(values)

    return lay_out


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    """A stage's module by its file name; "sse2" holds all the tuned stages."""

    @functools.cache
    def built(stage):
        if stage.endswith("_tuned.cpp"):
            registration.load(stage)
            return torch.ops.ladder
        if stage != "sse2":
            return ladder.build(ladder.stage(stage))
        if platform.machine() != "x86_64":
            pytest.skip("SSE2 is an x86 instruction set")
        # Other flags mean no precompiled header, so one file pays for torch's headers just once.
        folder = tmp_path_factory.mktemp("sse2") / "kernels"
        shutil.copytree(ladder.stage("common").parent, folder)
        tuned = sorted(path.relative_to(folder) for path in folder.glob("*/*_tuned.cpp"))
        for name in tuned:
            text = (folder / name).read_text()
            (folder / name).write_text(text.replace("TORCH_LIBRARY(", "TORCH_LIBRARY_FRAGMENT("))
        (folder / "all.cpp").write_text("".join(f'#include "{name}"\n' for name in tuned))
        return ladder.build(folder / "all.cpp", flags=["-march=x86-64", "-O2"])

    return built


@pytest.fixture
def far_apart(tmp_path):
    """A float32 matrix whose rows lie 2³⁰ elements apart, in a file that is almost all holes."""

    def far_apart(rows, cols):
        size = (rows - 1) * 2**30 + cols
        holes = np.memmap(tmp_path / "holes", np.float32, "w+", shape=size)
        (tmp_path / "holes").unlink()
        matrix = torch.from_numpy(holes).as_strided((rows, cols), (2**30, 1))
        return matrix.copy_(torch.arange(rows * cols).view(rows, cols))

    return far_apart
