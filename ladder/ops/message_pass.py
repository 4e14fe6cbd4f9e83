"""`message_pass`: its shapes for torch.compile, and its gradient."""

from typing import Any

import torch
from torch import Tensor

from ladder.ops.registration import Operator

STAGE = "message_pass/5_tuned.cpp"

Three = tuple[Tensor, Tensor, Tensor]


def message_pass(x: Tensor, edges: Tensor, w_node: Tensor, w_edge: Tensor, steps: int) -> Tensor:
    """Pass messages along `edges` for `steps` rounds, and sum those that reach each node.

    `x` is [N, F] and the weights are [F, F]. `edges` is int64 [2, E], in any order, with each edge
    once in each direction and a self-loop once. The message from i to j is `w_node @ x[i]` plus
    `w_edge @ relu(m)` for each message m that reached i in the round before, except from j.
    Second derivatives and forward-mode derivatives raise an error.
    """
    return _forward(x, edges, w_node, w_edge, steps)


class PassMessages(torch.autograd.Function):
    """The forward that also returns its sorted graph and its tables, for the backward kernel."""

    @staticmethod
    def forward(x: Tensor, edges: Tensor, w_node: Tensor, w_edge: Tensor, steps: int) -> Three:
        return _forward_saving(x, edges, w_node, w_edge, steps)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Three) -> None:
        x, _, w_node, w_edge, ctx.steps = inputs
        _, graph, saved = output
        ctx.mark_non_differentiable(graph, saved)
        ctx.set_materialize_grads(False)  # Or autograd would fill a gradient for each with zeros.
        ctx.save_for_backward(x, graph, saved, w_node, w_edge)

    @staticmethod
    def backward(ctx: Any, grad: Tensor | None, *_: None) -> tuple[Tensor | None, ...]:
        if grad is None:
            return (None,) * 5
        grad_x, grad_w_node, grad_w_edge = _backward(grad, *ctx.saved_tensors, ctx.steps)
        return grad_x, None, grad_w_node, grad_w_edge, None


class OnlyOutput(torch.autograd.Function):
    """Where a gradient is wanted, `message_pass` becomes the forward that saves."""

    @classmethod
    def apply(cls, *args: Any) -> Tensor:
        return _forward_saving(*args)[0]


class PassGradients(torch.autograd.Function):
    """Lets `create_graph=True` and `torch.func.grad` run, and refuses only a second derivative."""

    @staticmethod
    def forward(*args: Any) -> Three:
        return _backward(*args)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
        pass

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> None:
        raise RuntimeError("message_pass has no second derivative")


def _fake_forward(x: Tensor, *_: Any) -> Tensor:
    return x.new_empty(x.shape)


def _fake_saving(x: Tensor, edges: Tensor, w_node: Tensor, w_edge: Tensor, steps: int) -> Three:
    (nodes, features), count = x.shape, edges.shape[1]
    saved = x.new_empty((2 * nodes + max(steps - 1, 0) * count, features))
    return x.new_empty(x.shape), edges.new_empty(2 * count + nodes + 1), saved


def _fake_backward(grad: Tensor, x: Tensor, *_: Any) -> Three:
    square = x.shape[1], x.shape[1]
    return x.new_empty(x.shape), x.new_empty(square), x.new_empty(square)


_forward = Operator("message_pass", STAGE, _fake_forward, OnlyOutput)
_forward_saving = Operator("message_pass_saving", STAGE, _fake_saving, PassMessages)
_backward = Operator("message_pass_backward", STAGE, _fake_backward, PassGradients)
