"""Other lengths of a leading dimension, keeping what the arguments mean.

Indices stay in range, offsets and lengths still add up, and what was sorted, unique or symmetric
stays so. Where that cannot be done there is no variant: a missed test is better than a false alarm.
"""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor


@dataclass(frozen=True)
class Axis:
    """Sizes that must change together."""

    length: int
    dims: dict[int, tuple[int, ...]]  # argument -> its dimensions
    scalars: tuple[int, ...]  # integer arguments that spell out the length or an element count


def candidates(values: Sequence[Any], anchor: int) -> Iterator[Axis]:
    """Guesses at what is tied to the leading dimension of `values[anchor]`, likeliest first."""
    length, count = len(values[anchor]), values[anchor].numel()
    everywhere = {
        slot: tuple(dim for dim, size in enumerate(x.shape) if size == length)
        for slot, x in enumerate(values)
        if isinstance(x, Tensor) and length in x.shape and (x.numel() > 1 or slot == anchor)
    }
    leading = {slot: (0,) for slot, dims in everywhere.items() if dims[0] == 0}
    guesses = [leading, {anchor: (0,)}, everywhere]
    if any(has_square_structure(values[slot]) and len(values[slot].shape) == 2 for slot in leading):
        guesses = [everywhere]
    scalars = tuple(
        slot for slot, x in enumerate(values) if type(x) is int and x > 1 and x in (length, count)
    )
    for dims, tied in itertools.product(guesses, dict.fromkeys([scalars, ()])):
        yield Axis(length, dims, tied)


def has_square_structure(x: Tensor) -> bool:
    if x.dim() < 2 or x.size(-1) != x.size(-2) or x.size(-1) < 2:
        return False
    return any(torch.equal(x, same) for same in (x.mT, -1 * x.mT, x.tril(), x.triu()))


def is_sorted(x: Tensor) -> bool:
    if x.dim() != 1 or len(x) < 2 or x.is_complex():
        return False
    return bool((x[1:] >= x[:-1]).all() or (x[1:] <= x[:-1]).all())


def is_index(x: Any) -> bool:
    return isinstance(x, Tensor) and x.dtype in (torch.int32, torch.int64) and x.numel() > 0


def resized(values: Sequence[Any], axis: Axis, n: int, outputs: frozenset[int]) -> list[Any] | None:
    """`values` with `n` rows: the first ones, then random repeats. `outputs` hold no meaning."""
    old = axis.length
    if n and not old:
        return None
    repeats = torch.randint(
        old or 1, (max(n - old, 0),), generator=torch.Generator().manual_seed(n)
    )
    rows = torch.cat([torch.arange(min(n, old)), repeats])
    indices = {slot: x for slot, x in enumerate(values) if is_index(x) and slot not in outputs}
    if _lists_edges_both_ways([x for slot, x in indices.items() if slot in axis.dims], old):
        return None
    sizes = {len(x) for x in values if isinstance(x, Tensor) and x.dim()} - {old}
    changed = list(values)
    for slot, x in enumerate(values):
        if slot in axis.scalars:
            changed[slot] = x // old * n
        elif slot in axis.dims and slot in indices:
            changed[slot] = _resized_indices(x, axis.dims[slot], rows, sizes)
        elif slot in axis.dims:
            changed[slot] = _resized_data(x, axis.dims[slot], rows, slot in outputs)
        elif slot in indices:
            changed[slot] = _retargeted(x, old, n, alone=len(indices) == 1)
        if changed[slot] is None and x is not None:
            return None
    return changed


def _resized_data(x: Tensor, dims: tuple[int, ...], rows: Tensor, output: bool) -> Tensor | None:
    if len(rows) > x.size(dims[0]) and not output:
        if len(dims) > 1 and has_square_structure(x):
            return None
        if is_sorted(x) and x.is_floating_point():
            line = torch.nn.functional.interpolate(
                x.double()[None, None], len(rows), mode="linear", align_corners=True
            )
            return _sorted_like(line.flatten().to(x.dtype), x)
        if is_sorted(x):
            rows = rows.sort().values
    for dim in dims:
        x = x.index_select(dim, rows)
    return x


def _sorted_like(x: Tensor, model: Tensor) -> Tensor:
    return x.sort(descending=bool(model[0] > model[-1])).values


def _resized_indices(
    x: Tensor, dims: tuple[int, ...], rows: Tensor, other_sizes: set[int]
) -> Tensor | None:
    """An integer tensor that has a row for each row of the axis."""
    old, n, top = x.size(dims[0]), len(rows), int(x.max())
    if x.dim() == 1 and (int(x.sum()) in other_sizes or (is_sorted(x) and top in other_sizes)):
        return None  # the lengths or offsets of another tensor's segments
    unique, into_itself = _is_unique(x), int(x.min()) <= 0 and top < old
    if unique and n > old:
        is_permutation = x.dim() == 1 and into_itself and int(x.min()) == 0
        return torch.cat([x, torch.arange(old, n, dtype=x.dtype)]) if is_permutation else None
    kept = _resized_data(x, dims, rows, output=False)
    if kept is None or not into_itself or not 0 < n <= top:
        return kept
    return kept.argsort(0).argsort(0).to(x.dtype) if unique else _scaled(kept, old, n)


def _retargeted(x: Tensor, old: int, n: int, alone: bool) -> Tensor | None:
    """An integer tensor that keeps its shape, but may point into the axis."""
    top, flat = int(x.max()), x.dim() == 1
    if flat and is_sorted(x) and top == old:  # offsets
        offsets = _scaled(x, old, n)
        return offsets if _is_unique(offsets) or not _is_unique(x) else None
    if flat and int(x.sum()) == old and int(x.min()) >= 0:  # lengths
        ends = _scaled(x.cumsum(0), old, n)
        lengths = ends.diff(prepend=ends.new_zeros(1)).to(x.dtype)
        return lengths if lengths.all() or not x.all() else None
    if flat and is_sorted(x) and len(x) == old + 1:  # an offset for each row, and the end
        return None
    if top > old or top < n:
        return x
    return _scaled(x, old, n) if n and flat and alone and not _is_unique(x) else None


def _scaled(x: Tensor, old: int, n: int) -> Tensor:
    return (x.long() * n // max(old, 1)).to(x.dtype)


def _is_unique(x: Tensor) -> bool:
    return x.unique().numel() == x.numel()


def _lists_edges_both_ways(indices: list[Tensor], length: int) -> bool:
    columns = [column for x in indices if len(x) == length for column in x.reshape(length, -1).T]
    if len(columns) != 2 or torch.equal(*columns):
        return False
    edges = torch.stack(columns, 1)
    return torch.equal(edges.unique(dim=0), edges.flip(1).unique(dim=0))
