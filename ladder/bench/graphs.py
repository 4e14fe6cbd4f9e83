"""Graphs for `message_pass`, as int64 [2, E] with each edge once in each direction, shuffled."""

import torch
from torch import Tensor


def both_ways(pairs: Tensor) -> Tensor:
    """The edge list of these [2, P] pairs of nodes, without repeats."""
    edges, nodes = (
        torch.cat([pairs, pairs.flip(0)], 1),
        int(pairs.max()) + 1 if pairs.numel() else 1,
    )
    keys = (edges[0] * nodes + edges[1]).unique()
    keys = keys[torch.randperm(len(keys))]
    return torch.stack([keys // nodes, keys % nodes])


def molecules(count: int, atoms: int = 25) -> Tensor:
    """A batch of small trees, in which each atom is bonded to a recent one, with two rings each."""
    first, later = atoms * torch.arange(count)[:, None], torch.arange(1, atoms).expand(count, -1)
    earlier = (later - torch.randint(1, 4, later.shape)).clamp(min=0)
    ring = torch.randint(atoms - 5, (count, 2))
    ends = torch.cat([later, ring], 1), torch.cat([earlier, ring + 5], 1)
    return both_ways((torch.stack(ends) + first).flatten(1))


def random(nodes: int, edges: int) -> Tensor:
    """About this many edges between nodes drawn evenly, so no neighbour is near in memory."""
    return both_ways(torch.randint(nodes, (2, edges // 2)))


def hubs(nodes: int, edges: int) -> Tensor:
    """As in a social network, a few nodes hold a large share of the edges."""
    popular = (nodes * torch.rand(edges // 2) ** 6).long()
    return both_ways(torch.stack([popular, torch.randint(nodes, (edges // 2,))]))
