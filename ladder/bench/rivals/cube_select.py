"""`cube_select` as an expert would write it with each library."""

from typing import Any

import numba
import numpy as np
import torch
from pykdtree.kdtree import KDTree
from scipy.spatial import cKDTree
from torch import Tensor

from ladder.bench.rivals import on_threads


def with_numba(points: Tensor, radius: float) -> Any:
    """A grid of cells a radius wide: each point looks at the 27 around it."""
    batch = list(points.contiguous().numpy())
    if len(batch) < torch.get_num_threads():
        return np.stack([_threads_in_a_cloud(cloud, radius) for cloud in batch])
    return np.stack(on_threads(lambda cloud: _thread_for_a_cloud(cloud, radius), batch))


def _cell_list(cloud: Any, radius: float) -> Any:
    count, low = len(cloud), cloud.min()
    side = int(min((cloud.max() - low) / radius, 4 * count ** (1 / 3))) + 3
    scale = 1 / max(radius, (cloud.max() - low) / (side - 2.001))
    cells, start = np.zeros(count, np.int64), np.full(side**3 + 2, 0)
    for i in range(count):
        for axis in range(3):
            cells[i] = cells[i] * side + int((cloud[i, axis] - low) * scale) + 1
        start[cells[i] + 2] += 1
    start, order, xyz = start.cumsum(), np.empty(count, np.int32), np.empty_like(cloud)
    for i in range(count):
        to = start[cells[i] + 1]
        order[to], xyz[to, 0], xyz[to, 1], xyz[to, 2] = i, cloud[i, 0], cloud[i, 1], cloud[i, 2]
        start[cells[i] + 1] += 1
    nearest, best = np.empty((count, 8), np.int32), np.empty((count, 8), cloud.dtype)
    limit = cloud.dtype.type(radius * radius)
    for a in numba.prange(count):
        i, x, y, z = order[a], xyz[a, 0], xyz[a, 1], xyz[a, 2]
        for octant in range(8):
            nearest[i, octant], best[a, octant] = i, np.inf
        for column in range(9):
            middle = cells[i] + ((column // 3 - 1) * side + column % 3 - 1) * side
            for b in range(np.uint64(start[middle - 1]), np.uint64(start[middle + 2])):
                dx, dy, dz = xyz[b, 0] - x, xyz[b, 1] - y, xyz[b, 2] - z
                d = dx * dx + dy * dy + dz * dz
                if d <= limit and a != b:
                    octant = 4 * (dx > 0) + 2 * (dy > 0) + (dz > 0)
                    if d < best[a, octant]:
                        nearest[i, octant], best[a, octant] = order[b], d
    return nearest


_threads_in_a_cloud = numba.njit(parallel=True, fastmath={"contract"})(_cell_list)
_thread_for_a_cloud = numba.njit(nogil=True, fastmath={"contract"})(_cell_list)


def with_scipy(points: Tensor, radius: float) -> Any:
    def select(cloud: Any) -> Any:
        tree = cKDTree(cloud, balanced_tree=False, compact_nodes=False)
        return _best_of_pairs(cloud, tree.query_pairs(radius, output_type="ndarray"))

    return np.stack(on_threads(select, list(points.contiguous().numpy())))


def with_pykdtree(points: Tensor, radius: float) -> Any:
    """It has no radius search, so ask for more neighbours until each point's have all come."""

    def select(cloud: Any) -> Any:
        tree, rows, k, pairs = KDTree(cloud), np.arange(len(cloud)), 48, []
        while len(rows):
            found = tree.query(cloud[rows], k=k, distance_upper_bound=radius, sqr_dists=True)[1]
            done = found[:, -1] >= len(cloud)
            i, slot = np.nonzero(done[:, None] & (found < rows[:, None]))
            pairs.append(np.stack([rows[i], found[i, slot]], 1))
            rows, k = rows[~done], 2 * k
        return _best_of_pairs(cloud, np.concatenate(pairs))

    return np.stack([select(cloud) for cloud in points.contiguous().numpy()])


@numba.njit(nogil=True)
def _best_of_pairs(cloud: Any, pairs: Any) -> Any:
    nearest = np.repeat(np.arange(len(cloud), dtype=np.int32), 8).reshape(-1, 8)
    best = np.full(nearest.shape, np.inf, cloud.dtype)
    for pair in range(len(pairs)):
        for end in range(2):
            i, j = pairs[pair, end], pairs[pair, 1 - end]
            dx, dy, dz = (
                cloud[j, 0] - cloud[i, 0],
                cloud[j, 1] - cloud[i, 1],
                cloud[j, 2] - cloud[i, 2],
            )
            d, octant = dx * dx + dy * dy + dz * dz, 4 * (dx > 0) + 2 * (dy > 0) + (dz > 0)
            if d < best[i, octant]:
                nearest[i, octant], best[i, octant] = j, d
    return nearest


PEERS = {"Numba": with_numba, "SciPy": with_scipy, "pykdtree": with_pykdtree}
