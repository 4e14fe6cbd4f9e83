"""Whether two results differ by more than rounding can explain."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils import _pytree as pytree

# Two float64 algorithms may differ by far more than a bit, but not by float32's rounding.
FINEST_EPSILON = 1e-11
SHOWN = 8


def mismatch(got: Any, expected: Any, args: Any = ()) -> str | None:
    """How two results of the same call differ, or None. Either may be any nesting of tensors,
    arrays and numbers. The call's `args` tell how long a sum there can have been."""
    inputs = [as_tensor(x) for x in leaves(args) if isinstance(x, Tensor | np.ndarray)]
    ours, theirs = ([as_tensor(x) for x in leaves(result)] for result in (got, expected))
    if problem := shape_mismatch(ours, theirs):
        return problem
    for index, (mine, other) in enumerate(zip(ours, theirs, strict=True)):
        noise = 0.0
        if other.numel() < SHOWN:  # too few to show how large the terms were before they cancelled
            sizes = [_typical(x) * math.sqrt(x.numel()) for x in inputs if is_float(x)]
            noise = min(sizes, default=0.0)
        wrong = differences(mine, other, inputs, noise)
        if wrong.any():
            return f"{output_name(index, len(ours))}: {describe(mine, other, wrong)}"
    return None


def leaves(result: Any) -> list[Any]:
    """The tensors, arrays and numbers in a result. A list of numbers is one array."""
    found = pytree.tree_leaves(result, is_leaf=_is_number_list)
    return [leaf for leaf in found if leaf is not None]


def _is_number_list(x: Any) -> bool:
    return isinstance(x, list) and bool(x) and (np.isscalar(x[0]) or _is_number_list(x[0]))


def as_tensor(leaf: Any) -> Tensor:
    if isinstance(leaf, Tensor):
        return leaf.detach().to_dense().cpu()
    return torch.from_numpy(np.array(leaf))


def is_float(x: Any) -> bool:
    return isinstance(x, Tensor) and (x.is_floating_point() or x.is_complex())


def widened(x: Any) -> Any:
    return x.to(torch.complex128 if x.is_complex() else torch.float64) if is_float(x) else x


def epsilon(values: Iterable[Any]) -> float:
    """The precision of the coarsest float among `values`."""
    return max([FINEST_EPSILON, *(torch.finfo(x.dtype).eps for x in values if is_float(x))])


def same_bits(a: Tensor, b: Tensor) -> bool:
    def bits(x: Tensor) -> Tensor:
        flat = torch.empty(x.numel(), dtype=x.dtype)
        return flat.view(x.shape).copy_(x.detach()).view(-1).view(torch.uint8)

    return a.shape == b.shape and (not a.numel() or torch.equal(bits(a), bits(b)))


def output_name(index: int, count: int) -> str:
    return "the result" if count == 1 else f"result {index}"


def shape_mismatch(got: Sequence[Tensor], expected: Sequence[Tensor]) -> str | None:
    if len(got) != len(expected):
        return f"there are {len(got)} results, not {len(expected)}"
    for index, (ours, theirs) in enumerate(zip(got, expected, strict=True)):
        if ours.shape != theirs.shape:
            name = output_name(index, len(got))
            return f"{name} has shape {tuple(ours.shape)}, not {tuple(theirs.shape)}"
    return None


def differences(
    got: Tensor, expected: Tensor, inputs: Sequence[Any], noise: Tensor | float = 0.0
) -> Tensor:
    """Which elements are wrong. `noise` is how far each moves for a relative change of 1 in the
    inputs, which is large where terms cancel."""
    if not (is_float(got) or is_float(expected)):
        return got != expected
    if got.dtype == expected.dtype and torch.equal(got, expected):
        return torch.zeros((), dtype=torch.bool).expand(got.shape)
    eps = epsilon([got, expected, *inputs])
    tensors = [x for x in inputs if isinstance(x, Tensor) and x.layout == torch.strided]
    terms = max([x.numel() for x in tensors], default=1) / max(expected.numel(), 1)
    longest = max([terms, *(size for x in tensors for size in x.shape)])
    if eps > 1e-5:  # half precision has no room for more than a short sum's worth
        scatter, drift = 2 + min(math.sqrt(terms), 8) / 2, 0.0
    else:  # errors grow as the root of a sum's length, or with it when they all lean one way
        scatter, drift = (
            64 + 2 * math.sqrt(longest),
            terms * _likeness(tensors) / 4 if terms > 256 else 0,
        )
    rounded = expected.to(got.dtype) if is_float(got) else expected
    ours, exact = widened(got), widened(expected)
    size = exact.abs().nan_to_num(0.0, 0.0)
    allowed = eps * ((scatter + min(drift, 2**16)) * size + scatter * (_typical(exact) + noise))
    allowed += torch.finfo(got.dtype).tiny if is_float(got) else 0
    close = (ours - exact).abs() <= allowed
    return ~(close | (ours == widened(rounded)) | (got.isnan() & expected.isnan()))


def _likeness(tensors: Sequence[Tensor]) -> float:
    """1 for a constant input, all of whose terms round the same way; less for a varied one."""
    largest = max(tensors, key=Tensor.numel)
    return max(len(set(_sample(largest, 64).tolist())) ** -0.5, 1 / 8)


def _sample(x: Tensor, count: int) -> Tensor:
    return x.flatten()[:: x.numel() // count | 1]


def _typical(x: Tensor) -> float:
    """The median size of the finite nonzero elements: a few huge ones must not excuse the rest."""
    sizes = widened(_sample(x, 4096)).abs()
    sizes = sizes[(sizes > 0) & (sizes < 1e30)]
    return float(sizes.median()) if sizes.numel() else 0.0


def describe(got: Tensor, expected: Tensor, wrong: Tensor) -> str:
    """Both results if they are short, or else the first wrong element."""
    count = int(wrong.sum())
    summary = ""
    if got.numel() > SHOWN:
        first = tuple(map(int, np.unravel_index(wrong.numpy().argmax(), wrong.shape)))
        summary = f"{count} of {got.numel()} elements are wrong; at {list(first)}, "
        got, expected = got[first], expected[first]
    for digits in 4, 8, 17:
        ours, theirs = literal(got.tolist(), digits), literal(expected.tolist(), digits)
        if ours != theirs:
            break
    return f"{summary}expected {theirs}   got {ours}"


def literal(values: Any, digits: int) -> str:
    """Nested lists of numbers, with floats as torch prints them: 6. and 0.25."""
    if isinstance(values, list):
        return f"[{', '.join(literal(value, digits) for value in values)}]"
    if isinstance(values, float):
        text = f"{values:.{digits}g}"
        return text + "." if text.lstrip("-").isdigit() else text
    return repr(values)
