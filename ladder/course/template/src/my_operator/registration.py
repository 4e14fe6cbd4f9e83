"""What torch.compile and autograd need to know about the kernels."""

from typing import Any

import torch
from torch import Tensor


def register(ops: Any) -> None:
    """`ops` is a namespace of torch.ops: the wheel's, or that of a build which is being checked."""
    forward = ops.my_operator.default
    backward = ops.my_operator_backward.default

    def fake(x: Tensor, decay: float) -> Tensor:
        torch._check(x.dim() == 2, lambda: f"expected 2 dimensions, got {x.dim()}")
        return x.new_empty(x.shape)  # contiguous, like the kernel's: empty_like would keep strides

    def remember(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
        ctx.decay = inputs[1]  # tensors go through ctx.save_for_backward instead

    def gradient(ctx: Any, grad: Tensor) -> tuple[Tensor, None]:
        return backward(grad, ctx.decay), None

    def second_gradient(ctx: Any, grad: Tensor) -> tuple[Tensor, None]:
        return forward(grad, ctx.decay), None  # each kernel is the other's transpose

    torch.library.register_fake(forward, fake)
    torch.library.register_fake(backward, fake)
    torch.library.register_autograd(forward, gradient, setup_context=remember)
    torch.library.register_autograd(backward, second_gradient, setup_context=remember)
