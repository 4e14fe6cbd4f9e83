"""How the exercises of 11_autograd are judged."""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor

from ladder.course.attempt import Attempt, NotSolved
from ladder.course.tasks import Arguments, Function, Prediction, Speed, between


def _block_mean_backward(grad: Tensor, block: int, rows: int) -> Tensor:
    if len(grad) != -(-rows // block):
        raise ValueError("grad must have a row for each block")
    own = torch.arange(rows) // block
    return grad[own] / own.bincount()[own, None]


def _block_gradients() -> Iterator[Arguments]:
    blocks, block, cols = between(3, 6), between(3, 5), between(2, 7)
    yield torch.randn(blocks, cols), block, blocks * block - between(1, 2)
    yield torch.randn(blocks, cols), block, blocks * block
    yield torch.randn(1, cols), block + 2, block
    yield torch.randn(0, cols), block, 0


def _two_sides() -> Iterator[Arguments]:
    a, b = torch.randn(2, between(5, 12), dtype=torch.float64)
    yield a.clone().requires_grad_(), b.clone().requires_grad_(), between(1, 9) / 10


def _has_fake(operator: Any) -> bool:
    is_built = isinstance(operator, torch._ops.OpOverload)
    return is_built and torch._C._dispatch_has_kernel_for_dispatch_key(operator.name(), "Meta")


def _keeps_its_fake(attempt: Attempt) -> None:
    if not attempt.run(_has_fake, attempt.function()):
        raise NotSolved("missing", "`clip_rows` must be the built operator, and have a fake.")


def _softmax_gradient(rows: int, cols: int) -> Arguments:
    grad, x = torch.randn(2, rows, cols, dtype=torch.float64)
    return grad.clone(), x.softmax(1)


def _bytes_kept(rows: int, features: int, steps: int) -> int:
    storages = {}

    def note(tensor: Tensor) -> Tensor:
        storages[tensor.untyped_storage().data_ptr()] = tensor.untyped_storage().nbytes()
        return tensor

    h, w = (torch.ones(n, features, requires_grad=True) for n in (rows, features))
    with torch.enable_grad(), torch.autograd.graph.saved_tensors_hooks(note, lambda x: x):
        for _ in range(steps):
            h = (h @ w).relu()
    return sum(storages.values())


block_mean_backward = Function(_block_mean_backward, _block_gradients, may_refuse=["dtype"])
hypotenuse = Function(
    lambda a, b, eps: (a * a + b * b + eps).sqrt(), _two_sides, may_refuse=["dtype"]
)
clip_rows = Function(
    lambda x, limit: (x.clamp(max=limit), (x > limit).sum(1)),
    lambda: [(torch.randn(between(4, 6), between(7, 9)), between(1, 4) / 8)],
    may_refuse=["dtype"],
    bar=_keeps_its_fake,
)
softmax_backward = Function(
    lambda grad, y: y * (grad - (grad * y).sum(1, keepdim=True)),
    lambda: [_softmax_gradient(rows, between(6, 9)) for rows in (between(3, 5), 0)],
    may_refuse=["dtype"],
    bar=Speed(lambda: _softmax_gradient(32, 256), within=4),
)
kept_bytes = Prediction(
    lambda: [(between(20, 90), between(3, 16), n) for n in (1, between(2, 4), between(5, 9))],
    _bytes_kept,
    "bytes",
)
