"""`three_nn`: its shapes for torch.compile, and its derivatives, in torch operations."""

from typing import Any

import torch
from torch import Tensor

from ladder.ops.registration import Operator

STAGE = "three_nn/4_tuned.cpp"


def three_nn(queries: Tensor, points: Tensor) -> tuple[Tensor, Tensor]:
    """The three nearest of `points` [B, M, 3] to each of `queries` [B, N, 3], nearest first.

    Returns squared distances, which are differentiable, and int32 indices, each [B, N, 3]. Ties go
    to the lowest index. A distance that is NaN or infinite never wins, and a slot that nothing
    fills holds infinity and index 0.
    """
    return _search(queries, points)


class Search(torch.autograd.Function):
    """Which points are nearest has no derivative; how far away they are has."""

    @staticmethod
    def forward(queries: Tensor, points: Tensor) -> tuple[Tensor, Tensor]:
        return _search(queries, points)

    @staticmethod
    def setup_context(
        ctx: Any, inputs: tuple[Tensor, Tensor], output: tuple[Tensor, Tensor]
    ) -> None:
        distances, indices = output
        # Not the distances themselves, so that the caller may change them in place.
        saved = *inputs, indices, distances.isfinite()
        ctx.mark_non_differentiable(indices)
        ctx.save_for_backward(*saved)
        ctx.save_for_forward(*saved)

    @staticmethod
    def backward(ctx: Any, grad: Tensor, _: Tensor) -> tuple[Tensor, Tensor]:
        queries, points, indices, filled = ctx.saved_tensors
        pulls = 2 * grad.where(filled, 0)[..., None] * _offsets(queries, points, indices, filled)
        grad_points = torch.zeros_like(points)
        if points.shape[1] > 0:
            grad_points = grad_points.scatter_add(1, _rows(indices), -pulls.flatten(1, 2))
        return pulls.sum(2), grad_points

    @staticmethod
    def jvp(ctx: Any, query_tangent: Tensor, point_tangent: Tensor) -> tuple[Tensor, None]:
        queries, points, *found = ctx.saved_tensors
        moves = _offsets(query_tangent, point_tangent, *found)
        return 2 * (_offsets(queries, points, *found) * moves).sum(-1), None


def _rows(indices: Tensor) -> Tensor:
    return indices.flatten(1)[..., None].long().expand(-1, -1, 3)


def _offsets(queries: Tensor, points: Tensor, indices: Tensor, filled: Tensor) -> Tensor:
    """Each query minus its three neighbours, [B, N, 3, 3], and zero for a slot that is empty."""
    if points.shape[1] == 0:
        return queries.new_zeros((*queries.shape, 3))
    neighbours = points.gather(1, _rows(indices)).view(*queries.shape, 3)
    return (queries[:, :, None] - neighbours).where(filled[..., None], 0)


def _fake(queries: Tensor, points: Tensor) -> tuple[Tensor, Tensor]:
    return queries.new_empty(queries.shape), queries.new_empty(queries.shape, dtype=torch.int32)


_search = Operator("three_nn", STAGE, _fake, Search)
