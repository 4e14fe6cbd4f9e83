"""`block_sum`: its shapes for torch.compile, and its derivatives."""

from typing import Any

import torch

from ladder.ops.registration import Operator

STAGE = "block_sum/7_tuned.cpp"


def block_sum(x: torch.Tensor, block: int) -> torch.Tensor:
    """Sum each `block` rows of the matrix `x` into one row. The last block may be short."""
    return _sum_blocks(x, block)


class SumBlocks(torch.autograd.Function):
    """Linear in `x`: a tangent is summed like `x`, and a gradient is spread back over the rows."""

    @staticmethod
    def forward(x: torch.Tensor, block: int) -> torch.Tensor:
        return _sum_blocks(x, block)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: torch.Tensor) -> None:
        x, ctx.block = inputs
        ctx.rows = x.shape[0]

    @staticmethod
    def backward(ctx: Any, grad: torch.Tensor) -> tuple[torch.Tensor, None]:
        return _spread_blocks(grad, ctx.block, ctx.rows), None

    @staticmethod
    def jvp(ctx: Any, tangent: torch.Tensor, *_: None) -> torch.Tensor:
        return _sum_blocks(tangent, ctx.block)


class SpreadBlocks(torch.autograd.Function):
    """The backward kernel. Its own backward is `block_sum` again, so every order works."""

    @staticmethod
    def forward(grad: torch.Tensor, block: int, rows: int) -> torch.Tensor:
        return _spread_blocks(grad, block, rows)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: torch.Tensor) -> None:
        _, ctx.block, ctx.rows = inputs

    @staticmethod
    def backward(ctx: Any, grad: torch.Tensor) -> tuple[torch.Tensor, None, None]:
        return _sum_blocks(grad, ctx.block), None, None

    @staticmethod
    def jvp(ctx: Any, tangent: torch.Tensor, *_: None) -> torch.Tensor:
        return _spread_blocks(tangent, ctx.block, ctx.rows)


def _fake_sums(x: torch.Tensor, block: int) -> torch.Tensor:
    torch._check_value(x.dim() == 2, lambda: f"x must have shape [rows, cols], got {x.shape}")
    torch._check_value(block >= 1, lambda: f"block must be at least 1, got {block}")
    return x.new_empty(((x.shape[0] + block - 1) // block, x.shape[1]))


def _fake_spread(grad: torch.Tensor, block: int, rows: int) -> torch.Tensor:
    return grad.new_empty((rows, grad.shape[1]))


_sum_blocks = Operator("block_sum", STAGE, _fake_sums, SumBlocks)
_spread_blocks = Operator("block_sum_backward", STAGE, _fake_spread, SpreadBlocks)
