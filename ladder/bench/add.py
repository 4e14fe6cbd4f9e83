"""`add` against eager torch, torch.compile, NumPy and Numba."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch

from ladder import ops
from ladder.bench import Row
from ladder.bench.peers import compiled, in_slices, optional, versus
from ladder.timing import huge_pages


def rows() -> Iterator[Row]:
    torch.manual_seed(0)
    a, b = torch.rand(2, 2**25, dtype=torch.float64)
    on_request = {"eager torch": 3.0} if huge_pages() == "madvise" else {}
    yield from _case("2²⁵ float64", a, b, None, {**on_request, "NumPy": 1.0})
    yield from _case("2²⁵ float64", a, b, torch.empty_like(a), {"eager torch": 1.15})
    yield from _case("2²³ float64, every fourth", a[::4], b[::4], None, {})
    a, b = torch.rand(2, 1_000_004)
    yield from _case("1000003 float32, unaligned", a[1:], b[1:], None, {})
    yield from _case("1000 float32", a[:1000], b[:1000], None, {})


def _case(
    name: str, a: torch.Tensor, b: torch.Tensor, out: torch.Tensor | None, targets: dict[str, float]
) -> Iterator[Row]:
    x, y = a.numpy(), b.numpy()
    kept = None if out is None else out.numpy()
    fused = compiled(lambda a, b, out: a + b if out is None else out.copy_(a + b))

    def array() -> Any:
        return np.empty(x.shape, x.dtype) if kept is None else kept

    def numpy_on_threads() -> Any:
        z = array()
        in_slices(len(z), lambda part: np.add(x[part], y[part], out=z[part]))
        return z

    peers = {
        "eager torch": lambda: torch.add(a, b, out=out),
        "torch.compile": lambda: fused(a, b, out),
        "NumPy": lambda: np.add(x, y, out=kept),
        "NumPy on threads": numpy_on_threads,
    }
    if optional("numba"):
        from ladder.bench.rivals import numba_loops

        peers["Numba"] = lambda: numba_loops.add(x, y, array())
    case = f"add {name}, {'new output' if out is None else 'out='}"
    yield from versus(
        case, lambda: ops.add(a, b, out), peers, targets, seconds=1.0 if targets else 0.1
    )
