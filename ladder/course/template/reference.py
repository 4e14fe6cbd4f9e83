"""What the operator computes, in plain torch, and the inputs to try it on."""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor


def reference(x: Tensor, decay: float) -> Tensor:
    out = x.clone()
    for t in range(1, x.shape[1]):
        out[:, t] += decay * out[:, t - 1]
    return out


def example() -> tuple[Any, ...]:
    """The checker derives other layouts, dtypes and numbers of rows from this."""
    return torch.randn(5, 7, requires_grad=True), 0.9


def inputs() -> Iterator[tuple[Any, ...]]:
    """Awkward cases that it cannot derive: other columns, other scalars, special values."""
    yield torch.randn(3, 1, requires_grad=True), -0.5
    yield torch.randn(4, 0), 0.9


def workloads() -> Iterator[tuple[str, tuple[Any, ...]]]:
    """Inputs of the sizes that you really use, for the benchmark."""
    yield "8 short rows", (torch.randn(8, 32), 0.9)
    yield "2048 long rows", (torch.randn(2048, 512), 0.9)
