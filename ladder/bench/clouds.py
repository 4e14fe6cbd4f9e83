"""Point clouds of the kinds that searches meet, each [clouds, count, 3] and near unit size."""

import torch
from torch import Tensor


def uniform(clouds: int, count: int) -> Tensor:
    """Points spread evenly through a cube."""
    return torch.rand(clouds, count, 3)


def surface(clouds: int, count: int) -> Tensor:
    """Points on the skin of a ring, as a scanner would give them."""
    around, across = 2 * torch.pi * torch.rand(2, clouds, count)
    spoke = 0.35 + 0.15 * across.cos()
    return 0.5 + torch.stack([spoke * around.cos(), spoke * around.sin(), 0.15 * across.sin()], -1)


def clustered(clouds: int, count: int) -> Tensor:
    """Twenty blobs, whose widths differ by up to a hundred times. Every call has the same blobs."""
    centres = torch.rand(20, 3, generator=torch.Generator().manual_seed(0))
    widths = torch.logspace(-3.3, -1.3, 20)
    blob = torch.randint(20, (clouds, count))
    return centres[blob] + widths[blob, None] * torch.randn(clouds, count, 3)


def strided(clouds: int, count: int) -> Tensor:
    """A uniform cloud stored as [clouds, 3, count], as point networks keep it."""
    return torch.rand(clouds, 3, count).transpose(1, 2)
