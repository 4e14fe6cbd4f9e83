"""`cube_select` in plain torch: every pair of points, compared in float64."""

import torch
from torch import Tensor


def cube_select(points: Tensor, radius: float) -> Tensor:
    """For each point, the index of the nearest other point within `radius` in each octant."""
    clouds, count, _ = points.shape
    own = torch.arange(count, device=points.device)
    nearest = own.view(1, count, 1).repeat(clouds, 1, 8)
    exact = points.detach().double()
    # A slice of the points at a time, so that memory does not grow with the square of their number.
    for rows in own.split(256) if count else ():
        offsets = exact[:, None] - exact[:, rows, None]
        distances = offsets.square().sum(-1)
        octants = 4 * (offsets[..., 0] > 0) + 2 * (offsets[..., 1] > 0) + (offsets[..., 2] > 0)
        in_reach = (distances <= radius * radius) & (own != rows[:, None])
        for octant in range(8):
            # min returns the first of equal values, which is the lowest index.
            best, index = distances.where(in_reach & (octants == octant), torch.inf).min(-1)
            nearest[:, rows, octant] = index.where(best.isfinite(), rows)
    return nearest.int()
