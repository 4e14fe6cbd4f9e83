"""`three_nn` against brute force and k-d trees, whose times include building the tree."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ladder import ops
from ladder.bench import Row, clouds, rivals
from ladder.bench.peers import compiled

TREES = "SciPy", "pykdtree"
# The kind of cloud, its size (B, N, M), the least ratio to the best peer, and the other peers.
CASES = [
    (clouds.uniform, (8, 8192, 1024), 3, ("eager torch", "torch.compile", "NumPy", "Numba")),
    (clouds.uniform, (1, 65536, 16384), 2, ()),
    (clouds.uniform, (1, 655360, 163840), 2, ()),
    (clouds.surface, (1, 65536, 16384), 2, ()),
    (clouds.clustered, (8, 8192, 1024), 1.5, ("Numba",)),
    (clouds.clustered, (1, 65536, 16384), 1.5, ()),
    (clouds.strided, (3, 1001, 777), None, ("eager torch", "NumPy", "Numba")),
    (clouds.uniform, (1, 16, 8), None, ("eager torch", "NumPy", "Numba")),
    (clouds.uniform, (1, 100000, 5), None, ("eager torch", "Numba")),
    (clouds.uniform, (1, 2, 100000), None, ("eager torch", "Numba")),
]


def rows() -> Iterator[Row]:
    torch.manual_seed(0)
    peers: dict[str, Callable[..., Any]] = {
        "eager torch": eager,
        "torch.compile": compiled(fusable),
        "NumPy": with_numpy,
        **rivals.installed("three_nn"),
    }
    for kind, (batch, n, m), target, others in CASES:
        args = kind(batch, n), kind(batch, m)
        ours = partial(ops.three_nn, *args)
        chosen = {name: peers[name] for name in peers if name in (*others, *TREES)}
        calls = rivals.agreeing(chosen, args, partial(_same_distances, ours()))
        case = f"three_nn, {kind.__name__} {batch, n, m}"
        yield from rivals.race(case, ours, calls, {"best": target} if target else {})


def _same_distances(ours: Any, theirs: Any) -> bool:
    return np.allclose(ours[0], theirs[0], rtol=1e-5, atol=1e-5)


def _slices(queries: Tensor, points: Tensor) -> tuple[Tensor, ...]:
    return queries.split(1 + rivals.PAIRS_AT_ONCE // points[..., 0].numel(), dim=1)


def eager(queries: Tensor, points: Tensor) -> tuple[Tensor, Tensor]:
    """The default `cdist`, a matrix product: the fastest, though not exact far from the origin."""
    found = [torch.cdist(some, points).topk(3, largest=False) for some in _slices(queries, points)]
    distances, indices = (torch.cat(parts, 1) for parts in zip(*found, strict=True))
    return distances.square(), indices


def fusable(queries: Tensor, points: Tensor) -> tuple[Tensor, Tensor]:
    """Three minima rather than `topk`, which the compiler could not fuse with the distances."""
    columns = points.transpose(1, 2).contiguous()
    dx, dy, dz = (queries[..., axis, None] - columns[:, None, axis] for axis in range(3))
    squared = dx * dx + dy * dy + dz * dz
    found = [torch.min(squared, -1, keepdim=True)]
    for _ in range(2):
        squared = torch.where(torch.arange(points.shape[1]) == found[-1][1], torch.inf, squared)
        found.append(squared.min(-1, keepdim=True))
    return torch.cat([d for d, _ in found], -1), torch.cat([j for _, j in found], -1)


def with_numpy(queries: Tensor, points: Tensor) -> tuple[Any, Any]:
    columns = -2 * points.numpy().transpose(0, 2, 1)
    norms = np.square(points.numpy()).sum(-1)[:, None]

    def search(some: Any) -> tuple[Any, Any]:
        squared = some @ columns
        squared += norms
        distances, indices = [], []
        for _ in range(3):
            indices.append(squared.argmin(-1, keepdims=True))
            distances.append(np.take_along_axis(squared, indices[-1], -1))
            np.put_along_axis(squared, indices[-1], np.inf, -1)
        own = np.square(some).sum(-1, keepdims=True)
        return np.concatenate(distances, -1) + own, np.concatenate(indices, -1)

    found = rivals.on_threads(search, [some.numpy() for some in _slices(queries, points)])
    return np.concatenate([d for d, _ in found], 1), np.concatenate([j for _, j in found], 1)
