"""`index_select` against eager torch, torch.compile, NumPy, Numba and a plain copy."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np
import torch

from ladder import ops
from ladder.bench import Row
from ladder.bench.peers import compiled, in_slices, optional, versus
from ladder.timing import huge_pages, measure
from ladder.timing.clock import Call


def rows() -> Iterator[Row]:
    torch.manual_seed(0)
    x, columns = torch.rand(100_000, 256), torch.randperm(256)
    targets = {"limit": 1 / 1.2}
    if huge_pages() == "madvise":
        targets |= {"eager index_select": 4, "eager gather": 4, "eager x[index]": 4, "np.take": 2}
    # NumPy's allocator asks for huge pages as ours does.
    fresh = {"copy_ to huge pages": lambda: torch.from_numpy(np.empty_like(x.numpy())).copy_(x)}
    yield from _case("columns", x, 1, columns, None, targets, fresh)
    out = torch.empty_like(x)
    yield from _case(
        "columns", x, 1, columns, out, {"limit": 0.9}, {"copy_": partial(out.copy_, x)}
    )
    yield from _case("rows", x, 0, torch.randperm(len(x)), None)
    yield from _case(
        "columns, transposed,", torch.rand(255, 30_001).t(), 1, columns[columns < 255], None
    )
    yield from _case("rows", torch.rand(1_000_003, 3), 0, torch.randperm(1_000_003), None)
    yield from _case("columns", x[:100], 1, columns, None)
    yield _growth(columns)


def _case(
    name: str,
    x: torch.Tensor,
    dim: int,
    index: torch.Tensor,
    out: torch.Tensor | None,
    targets: dict[str, float] | None = None,
    limits: Mapping[str, Call] | None = None,
) -> Iterator[Row]:
    """Every `index` here is a permutation, so the result has the shape of `x`."""
    values, picks = x.numpy(), index.numpy()
    kept = None if out is None else out.numpy()
    spread = index.unsqueeze(1 - dim).expand(x.shape)

    def select(x: torch.Tensor, index: torch.Tensor, out: torch.Tensor | None) -> torch.Tensor:
        return x.index_select(dim, index) if out is None else out.copy_(x.index_select(dim, index))

    def array() -> Any:
        return np.empty(values.shape, values.dtype) if kept is None else kept

    def take_on_threads() -> Any:
        taken = array()
        # In its default mode, take fills a buffer and then copies that to `out`.
        if dim == 0:
            in_slices(len(x), lambda part: values.take(picks[part], 0, taken[part], "wrap"))
        else:
            in_slices(len(x), lambda part: values[part].take(picks, 1, taken[part], "wrap"))
        return taken

    fused = compiled(select)
    peers = {
        "eager index_select": lambda: torch.index_select(x, dim, index, out=out),
        "eager gather": lambda: torch.gather(x, dim, spread, out=out),
        "torch.compile": lambda: fused(x, index, out),
        "np.take": lambda: values.take(picks, dim, kept, "raise" if kept is None else "wrap"),
        "np.take on threads": take_on_threads,
    }
    if out is None:
        peers["eager x[index]"] = lambda: x[:, index] if dim == 1 else x[index]
    if optional("numba"):
        from ladder.bench.rivals import numba_loops

        peers["Numba"] = lambda: numba_loops.index_select(values, dim, picks.view("u8"), array())
    case = (
        f"index_select {name} of {len(x)}×{x.shape[1]}, {'new output' if out is None else 'out='}"
    )
    ours = partial(ops.index_select, x, dim, index, out)
    yield from versus(case, ours, peers, targets, limits=limits, seconds=0.7 if limits else 0.05)


def _growth(columns: torch.Tensor) -> Row:
    x = torch.rand(400_000, 256)
    race = measure(
        {str(n): partial(ops.index_select, x[:n], 1, columns) for n in (100_000, 400_000)}
    )
    case = "index_select columns of 400000×256, new output"
    return Row(
        case, race["400000"].median, "4 × our time for 100000", 4 * race["100000"].median, 0.8
    )
