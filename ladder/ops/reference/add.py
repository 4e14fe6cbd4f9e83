"""What `add` computes."""

import torch


def add(a: torch.Tensor, b: torch.Tensor, out: torch.Tensor | None = None) -> torch.Tensor:
    """`a + b` for tensors of one shape, written into `out` if that is given."""
    if a.shape != b.shape or (out is not None and out.shape != a.shape):
        raise ValueError("a, b and out must have one shape")
    return a + b if out is None else out.copy_(a + b)
