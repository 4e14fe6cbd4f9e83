"""`message_pass` in plain torch, term by term as it is defined."""

from collections import defaultdict

import torch
from torch import Tensor


def message_pass(x: Tensor, edges: Tensor, w_node: Tensor, w_edge: Tensor, steps: int) -> Tensor:
    """Each node's sum of the messages that reach it after `steps` rounds."""
    source, target = edges
    feeding, fed = _feeds([(i, j) for i, j in edges.t().tolist()]).to(x.device)
    messages = x.new_zeros(len(source), x.shape[1])
    for _ in range(steps):
        passed_on = messages.relu() @ w_edge.t()
        messages = (x[source] @ w_node.t()).index_add(0, fed, passed_on[feeding])
    return x.new_zeros(x.shape).index_add(0, target, messages.relu())


def _feeds(edges: list[tuple[int, int]]) -> Tensor:
    """The positions of every pair of edges k -> i and i -> j with k != j, as [2, pairs]."""
    listed = set(edges)
    if len(listed) < len(edges) or any((j, i) not in listed or i < 0 for i, j in edges):
        raise ValueError("edges must list each edge once in each direction")
    arriving = defaultdict(list)
    for position, (k, i) in enumerate(edges):
        arriving[i].append((position, k))
    pairs = [(into, out) for out, (i, j) in enumerate(edges) for into, k in arriving[i] if k != j]
    return torch.tensor(pairs, dtype=torch.int64).view(-1, 2).t()
