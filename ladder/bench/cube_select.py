"""`cube_select` against brute force, a cell list and k-d trees, and how it grows with the cloud."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ladder import ops
from ladder.bench import Row, clouds, rivals
from ladder.bench.peers import compiled
from ladder.timing import measure

# Keys hold a float32 distance's bits above an index. These are the bits of infinity.
EMPTY = 0x7F800000 << 32
FAST = "Numba", "SciPy", "pykdtree"
# The kind of cloud, its size (B, N), the radius, the least ratio to the best peer, and the peers.
CASES = [
    (clouds.uniform, (8, 8192), 0.1, 3, ("eager torch", "NumPy", *FAST)),
    (clouds.uniform, (8, 8192), 0.05, 3, FAST),
    (clouds.uniform, (8, 8192), 0.2, 3, ("Numba", "SciPy")),
    (clouds.surface, (8, 8192), 0.05, 3, FAST),
    (clouds.clustered, (8, 8192), 0.005, 3, ("Numba", "SciPy")),
    (clouds.uniform, (1, 262144), 0.03, None, ("Numba", "SciPy")),
    (clouds.strided, (3, 1001), 0.2, None, ("eager torch", "torch.compile", "NumPy", *FAST)),
    (clouds.uniform, (1, 16), 0.5, None, ("eager torch", "NumPy", *FAST)),
]


def rows() -> Iterator[Row]:
    torch.manual_seed(0)
    peers: dict[str, Callable[..., Any]] = {
        "eager torch": eager,
        "torch.compile": compiled(fusable),
        "NumPy": with_numpy,
        **rivals.installed("cube_select"),
    }
    for kind, size, radius, target, names in CASES:
        args = kind(*size), radius
        ours = partial(ops.cube_select, *args)
        chosen = {name: peers[name] for name in peers if name in names}
        calls = rivals.agreeing(chosen, args, partial(_same_but_for_near_ties, ours()))
        case = f"cube_select, {kind.__name__} {size}, radius {radius}"
        yield from rivals.race(case, ours, calls, {"best": target} if target else {})
    yield _growth()


def _growth() -> Row:
    """Time for each point at about 30 neighbours. Quadratic work would make the ratio 1/16."""
    sizes = 2**16, 2**20
    race = measure(
        {str(n): partial(ops.cube_select, clouds.uniform(1, n), 1.93 / n ** (1 / 3)) for n in sizes}
    )
    small, large = (race[str(n)].median / n for n in sizes)
    return Row("cube_select, a point among 2²⁰", large, "a point among 2¹⁶", small, 0.67)


def _same_but_for_near_ties(ours: Tensor, theirs: Any) -> bool:
    return np.mean(ours.numpy() != np.asarray(theirs)) < 1e-4


def eager(points: Tensor, radius: float) -> Tensor:
    """All distances, then only the pairs in reach. One minimum finds both distance and index."""
    clouds, count, _ = points.shape
    own = torch.arange(count)
    keys = (own + EMPTY).view(1, count, 1).repeat(clouds, 1, 8)
    for rows in own.split(1 + rivals.PAIRS_AT_ONCE // (clouds * count)):
        cloud, i, j = (torch.cdist(points[:, rows], points) <= radius).nonzero(as_tuple=True)
        i = rows[i]
        offsets = points[cloud, j] - points[cloud, i]
        squared = offsets.square().sum(-1).float().masked_fill_(i == j, torch.nan).abs()
        slots = (cloud * count + i) * 8 + ((offsets > 0) * torch.tensor([4, 2, 1])).sum(-1)
        keys.view(-1).scatter_reduce_(0, slots, squared.view(torch.int32).long() << 32 | j, "amin")
    return keys.int()


def fusable(points: Tensor, radius: float) -> Tensor:
    """Eight masked minima over all pairs, which the compiler fuses."""
    own, columns = torch.arange(points.shape[1]), points.transpose(1, 2).contiguous()
    dx, dy, dz = (columns[:, None, axis] - points[..., axis, None] for axis in range(3))
    squared, octants = dx * dx + dy * dy + dz * dz, 4 * (dx > 0) + 2 * (dy > 0) + (dz > 0)
    in_reach = (squared <= radius * radius) & (own != own[:, None])
    found = [squared.where(in_reach & (octants == o), torch.inf).min(-1) for o in range(8)]
    return torch.stack([j.where(best.isfinite(), own) for best, j in found], -1).int()


def with_numpy(points: Tensor, radius: float) -> Any:
    """Sorted along x, each slice of a cloud need only be compared with a slab around it."""

    def select(cloud: Any) -> Any:
        order = cloud[:, 0].argsort()
        xyz, norms = cloud[order], np.square(cloud[order]).sum(-1)
        keys = np.repeat(np.arange(len(xyz)) + EMPTY, 8)
        for first in range(0, len(xyz), 256):
            some = xyz[first : first + 256]
            low, high = xyz[:, 0].searchsorted([some[0, 0] - radius, some[-1, 0] + radius])
            partial = norms[low : high + 1] - 2 * some @ xyz[low : high + 1].T
            near = partial <= radius**2 - norms[first : first + 256, None]
            i, j = np.divmod(np.flatnonzero(near), near.shape[1])
            i, j = order[i + first], order[j + low]
            i, j = i[i != j], j[i != j]
            offsets = cloud[j] - cloud[i]
            bits = np.einsum("ij,ij->i", offsets, offsets).astype(np.float32).view(np.int32)
            np.minimum.at(keys, 8 * i + (offsets > 0) @ [4, 2, 1], bits.astype(np.int64) << 32 | j)
        return keys.astype(np.int32).reshape(-1, 8)

    return np.stack(rivals.on_threads(select, list(points.numpy())))
