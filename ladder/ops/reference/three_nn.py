"""`three_nn` in plain torch: every distance from differences, in float64, then a stable sort."""

import torch
from torch import Tensor


def three_nn(queries: Tensor, points: Tensor) -> tuple[Tensor, Tensor]:
    """Squared distances and indices of each query's three nearest points, nearest first."""
    distances, indices = [], []
    # A slice of the queries at a time, so that memory does not grow with N times M.
    for some in queries.double().split(256, dim=1):
        squared = (some[:, :, None] - points.double()[:, None]).square().sum(-1)
        squared = squared.where(squared.isfinite(), torch.inf)
        squared = torch.nn.functional.pad(squared, (0, 3), value=torch.inf)
        order = squared.argsort(dim=-1, stable=True)[..., :3]
        distances.append(squared.gather(-1, order))
        indices.append(order.where(distances[-1].isfinite(), 0))
    return torch.cat(distances, 1).to(queries.dtype), torch.cat(indices, 1).int()
