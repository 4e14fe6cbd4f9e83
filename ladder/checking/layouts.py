"""The same values, laid out in memory in other ways."""

import math
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

ALIGNED = 64  # elements: an offset that suits the widest vector, whatever the dtype


class View(NamedTuple):
    """A layout, as a view of a contiguous tensor: that tensor's shape, the view, and its code."""

    base: tuple[int, ...]
    take: Callable[[Tensor], Tensor]
    code: str


class Geometry(NamedTuple):
    strides: tuple[int, ...]
    offset: int


# Each layout, simplest first, and how a report says that a tensor has it.
LAYOUTS = {
    "offset": "starts further into its storage",
    "unaligned": "starts one element into its storage",
    "transposed": "is transposed",
    "channels last": "has its channels last",
    "sliced": "is a slice of wider rows",
    "stepped": "is every second element of a wider tensor",
    "broadcast": "is one row, expanded",
}
PHRASES = LAYOUTS | {"as given": "has the example's own strides", "constant": "has strides of 0"}


def view(layout: str | Geometry, shape: tuple[int, ...]) -> View | None:
    """None where the layout makes no difference to a tensor of this shape."""
    count, rank = math.prod(shape), len(shape)
    if isinstance(layout, Geometry):
        strides, offset = layout
        last = offset + sum((n - 1) * stride for n, stride in zip(shape, strides, strict=True))
        code = f".as_strided({shape}, {strides}, {offset})"
        return View((last + 1,), lambda x: x.as_strided(shape, strides, offset), code)
    if layout in ("offset", "unaligned") and count:
        skip = ALIGNED if layout == "offset" else 1
        code = f"[{skip}:]" + (f".view({shape})" if rank != 1 else "")
        return View((skip + count,), lambda x: x[skip:].view(shape), code)
    if count < 2:
        return None
    *outer, inner = shape
    if layout == "transposed" and rank > 1:
        code = ".t()" if rank == 2 else ".transpose(0, -1)"
        return View((inner, *outer[1:], outer[0]), lambda x: x.transpose(0, -1), code)
    if layout == "channels last" and rank > 2:
        return View((shape[0], *shape[2:], shape[1]), lambda x: x.movedim(-1, 1), ".movedim(-1, 1)")
    if layout == "sliced" and count > inner:
        return View((*outer, inner + 1), lambda x: x[..., :-1], "[..., :-1]")
    if layout == "stepped":
        return View((*outer, 2 * inner), lambda x: x[..., ::2], "[..., ::2]")
    if layout == "broadcast" and shape[0] > 1:
        return View((1, *shape[1:]), lambda x: x.expand(shape), f".expand({shape})")
    if layout == "constant":
        return View((), lambda x: x.expand(shape), f".expand({shape})")
    return None


def dense(x: Tensor) -> View:
    return View(tuple(x.shape), lambda x: x, "")


def ramp(view: View, dtype: torch.dtype) -> Tensor:
    """A storage that counts up from 0, which is short to write and easy to work by hand."""
    return torch.arange(math.prod(view.base)).to(dtype).view(view.base)


def filled(shape: tuple[int, ...], dtype: torch.dtype, byte: int) -> Tensor:
    tensor = torch.empty(shape, dtype=dtype)
    tensor.view(-1).view(torch.uint8).fill_(byte)
    return tensor


def unexpanded(x: Tensor, like: Tensor) -> Tensor:
    """`x` without the repeats of the dimensions in which `like` has a stride of 0."""
    return x[tuple(slice(None) if stride else slice(1) for stride in like.stride())]


def store(values: Tensor, base: Tensor, view: View) -> Tensor:
    """Write `values` where `view` sees them in `base`, and return that view."""
    tensor = view.take(base).detach()
    unexpanded(tensor, tensor).copy_(unexpanded(values, tensor))
    return tensor


def storage_of(x: Tensor) -> Tensor:
    return x.new_empty(0).set_(x.untyped_storage())
