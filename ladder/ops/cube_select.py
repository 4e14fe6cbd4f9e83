"""`cube_select`: its shape for torch.compile. Indices have no gradient."""

from typing import Any

import torch
from torch import Tensor

from ladder.ops.registration import Operator

STAGE = "cube_select/4_tuned.cpp"


def cube_select(points: Tensor, radius: float) -> Tensor:
    """For each of `points` [B, N, 3], the nearest other point within `radius` in each octant.

    The result is int32 [B, N, 8]. Seen from point i, point j lies in octant
    `4 * (xj > xi) + 2 * (yj > yi) + (zj > zi)`. Ties go to the lowest j, an empty octant holds i,
    and a distance that is NaN or infinite never wins.
    """
    return _select(points.detach(), radius)


class Select(torch.autograd.Function):
    """Accepts points that are being trained. Nothing flows back to them from indices."""

    @staticmethod
    def forward(points: Tensor, radius: float) -> Tensor:
        return _select(points, radius)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
        ctx.mark_non_differentiable(output)


def _fake(points: Tensor, radius: float) -> Tensor:
    return points.new_empty((*points.shape[:2], 8), dtype=torch.int32)


_select = Operator("cube_select", STAGE, _fake, Select)
