"""`cube_select`: its shape for torch.compile. Indices have no gradient."""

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


def _fake(points: Tensor, radius: float) -> Tensor:
    return points.new_empty((*points.shape[:2], 8), dtype=torch.int32)


_select = Operator("cube_select", STAGE, _fake)
