"""`index_select`: its shapes for torch.compile, and its derivatives."""

from typing import Any

import torch

from ladder.ops.registration import Operator

STAGE = "index_select/5_tuned.cpp"


def index_select(
    x: torch.Tensor, dim: int, index: torch.Tensor, out: torch.Tensor | None = None
) -> torch.Tensor:
    """The slices of `x` along `dim` that `index` lists. `out=` cannot be differentiated."""
    if out is None:
        return _select(x, dim, index)
    _select_out(x, dim, index, out)
    return out


class Select(torch.autograd.Function):
    @staticmethod
    def forward(x: torch.Tensor, dim: int, index: torch.Tensor) -> torch.Tensor:
        return _select(x, dim, index)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: torch.Tensor) -> None:
        x, ctx.dim, index = inputs
        ctx.shape = x.shape
        ctx.save_for_backward(index)
        ctx.save_for_forward(index)

    @staticmethod
    def backward(ctx: Any, grad: torch.Tensor) -> tuple[torch.Tensor, None, None]:
        # An index may repeat, so gradients are added, not copied.
        (index,) = ctx.saved_tensors
        return grad.new_zeros(ctx.shape).index_add_(ctx.dim, index, grad), None, None

    @staticmethod
    def jvp(ctx: Any, tangent: torch.Tensor, *_: None) -> torch.Tensor:
        return _select(tangent, ctx.dim, *ctx.saved_tensors)


def _fake_selected(x: torch.Tensor, dim: int, index: torch.Tensor) -> torch.Tensor:
    shape = list(x.shape)
    shape[dim] = index.numel()
    return x.new_empty(shape)


_select = Operator("index_select", STAGE, _fake_selected, Select)
_select_out = Operator("index_select_out", STAGE, lambda x, dim, index, out: None)
