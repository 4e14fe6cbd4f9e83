"""`add`: its shapes for torch.compile, and its derivatives."""

from typing import Any

import torch

from ladder.ops.registration import Operator

STAGE = "add/4_tuned.cpp"


def add(a: torch.Tensor, b: torch.Tensor, out: torch.Tensor | None = None) -> torch.Tensor:
    """`a + b` for tensors of one shape and dtype. As in torch, `out=` cannot be differentiated."""
    if out is None:
        return _add(a, b)
    _add_out(a, b, out)
    return out


class Add(torch.autograd.Function):
    @staticmethod
    def forward(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
        return _add(a, b)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: torch.Tensor) -> None:
        """The derivatives of a sum need nothing saved."""

    @staticmethod
    def backward(ctx: Any, grad: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        return grad, grad

    @staticmethod
    def jvp(ctx: Any, a_tangent: torch.Tensor, b_tangent: torch.Tensor) -> torch.Tensor:
        return _add(a_tangent, b_tangent)


def _fake_sum(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    torch._check_value(a.shape == b.shape, lambda: f"b must have shape {a.shape}, got {b.shape}")
    return torch.empty_like(b if 0 in a.stride() else a)


_add = Operator("add", STAGE, _fake_sum, Add)
_add_out = Operator("add_out", STAGE, lambda a, b, out: None)
