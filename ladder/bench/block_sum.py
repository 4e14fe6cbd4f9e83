"""`block_sum` against eager torch, torch.compile, NumPy, Numba and the read bandwidth."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from ladder import ops
from ladder.bench import Row
from ladder.bench.peers import compiled, in_slices, optional, versus
from ladder.timing.machine import read_loops

WIDE = {"eager torch": 1.5, "torch.compile": 1.0, "Numba": 1.0, "limit": 0.9}
LARGE = {"eager torch": 1.0, "torch.compile": 1.0, "Numba": 1.0}


def rows() -> Iterator[Row]:
    torch.manual_seed(0)
    yield from _case("", torch.rand(65536, 1024), 16, WIDE)
    yield from _case(" float64", torch.rand(8191, 4099, dtype=torch.float64), 24, WIDE)
    yield from _case("", torch.rand(524288, 100), 16, LARGE)
    yield from _case("", torch.rand(1048576, 9), 16, LARGE)
    yield from _case("", torch.rand(262144, 128), 262144, LARGE)
    yield from _case(" transposed", torch.rand(1024, 32768).t(), 16, LARGE)
    yield from _case(" every other column", torch.rand(32768, 2048)[:, ::2], 16, LARGE)
    yield from _case("", torch.rand(256, 64), 16, {})
    yield from _backward(torch.rand(32768, 1024, requires_grad=True), 16)


def eager(x: torch.Tensor, block: int) -> torch.Tensor:
    whole = len(x) // block * block
    sums = x[:whole].unflatten(0, (-1, block)).sum(1)
    return sums if whole == len(x) else torch.cat([sums, x[whole:].sum(0, keepdim=True)])


def _case(note: str, x: torch.Tensor, block: int, targets: dict[str, float]) -> Iterator[Row]:
    array, (length, cols) = x.numpy(), x.shape
    shape, fused = (-(-length // block), cols), compiled(eager)
    peers: dict[str, Any] = {
        "eager torch": lambda: eager(x, block),
        "torch.compile": lambda: fused(x, block),
        "NumPy": lambda: _with_numpy(array, block, np.empty(shape, array.dtype)),
    }
    if length % block == 0:
        peers["eager torch"] = lambda: x.view(shape[0], block, cols).sum(1)
    if optional("numba"):
        from ladder.bench.rivals import numba_loops

        peers["Numba"] = lambda: numba_loops.block_sum(array, block, np.empty(shape, array.dtype))
    case = f"block_sum {length}×{cols}{note}, block {block}"
    limits = read_loops(x) if "limit" in targets else None
    for row in versus(
        case, lambda: ops.block_sum(x, block), peers, targets, limits=limits, args=(x,)
    ):
        if row.peer.startswith("limit"):
            # The loops only read x; at their speed, this is the time for x and the sums together.
            row = replace(row, peer="read bandwidth", theirs=row.theirs * (1 + shape[0] / length))
        yield row


def _with_numpy(x: Any, block: int, sums: Any) -> Any:
    whole = len(x) // block
    blocks = x[: whole * block].reshape(whole, block, -1)
    # einsum, unlike sum, stays quick when the rows are short.
    if whole > 1:
        in_slices(whole, lambda part: np.einsum("ijk->ik", blocks[part], out=sums[part]))
    else:
        in_slices(
            x.shape[1], lambda part: np.einsum("jk->k", blocks[0, :, part], out=sums[0, part])
        )
    sums[whole:] = x[whole * block :].sum(0)
    return sums


def _backward(x: torch.Tensor, block: int) -> Iterator[Row]:
    grad = torch.rand(len(x) // block, x.shape[1])
    yield from versus(
        f"block_sum {len(x)}×{x.shape[1]}, block {block}, forward and backward",
        lambda: torch.autograd.grad(ops.block_sum(x, block), x, grad),
        {"eager torch": lambda: torch.autograd.grad(x.view(len(grad), block, -1).sum(1), x, grad)},
    )
