"""`message_pass` as an expert would write it with each library."""

from typing import Any

import numba
import numpy as np
import scipy.sparse
import torch
from torch import Tensor


def with_numpy(
    x: Tensor, edges: Tensor, reverse: Tensor, w_node: Tensor, w_edge: Tensor, steps: int
) -> Any:
    """Sums go through SciPy's sparse product, which is far faster than `np.add.at`."""
    (source, target), count = edges.numpy(), edges.shape[1]
    ones = np.ones(count, x.numpy().dtype)
    gather = scipy.sparse.csc_array((ones, target, np.arange(count + 1)), (len(x), count))
    own = (x.numpy() @ w_node.numpy().T).take(source, 0)
    messages = np.maximum(own, 0)
    for _ in range(steps - 1):
        others = (gather @ messages).take(source, 0)
        others -= messages.take(reverse.numpy(), 0)
        np.matmul(others, w_edge.numpy().T, out=messages)
        messages += own
        np.maximum(messages, 0, out=messages)
    return gather @ messages


def with_numba(
    x: Tensor, edges: Tensor, reverse: Tensor, w_node: Tensor, w_edge: Tensor, steps: int
) -> Any:
    """Fused loops, with torch's matrix products between them."""
    (source, target), own = edges.numpy(), (x @ w_node.t()).numpy()
    messages = np.maximum(own, 0).take(source, 0)
    sent = torch.from_numpy(np.empty_like(messages))
    for _ in range(steps - 1):
        torch.mm(torch.from_numpy(messages), w_edge.t(), out=sent)
        total = _sum_into(own.copy(), target, sent.numpy(), numba.get_num_threads())
        _exclude(messages, total, source, sent.numpy(), reverse.numpy())
    return _sum_into(np.zeros_like(own), target, messages, numba.get_num_threads())


@numba.njit(parallel=True)
def _sum_into(total: Any, target: Any, rows: Any, threads: int) -> Any:
    for thread in numba.prange(threads):
        low, high = len(total) * thread // threads, len(total) * (thread + 1) // threads
        for e, node in enumerate(target):
            if low <= node < high:
                for f in range(rows.shape[1]):
                    total[node, f] += rows[e, f]
    return total


@numba.njit(parallel=True)
def _exclude(messages: Any, total: Any, source: Any, sent: Any, reverse: Any) -> None:
    for e in numba.prange(len(source)):
        everything, back, message = total[source[e]], sent[reverse[e]], messages[e]
        for f in range(len(message)):
            message[f] = max(everything[f] - back[f], np.float32(0))


PEERS = {"NumPy": with_numpy, "Numba": with_numba}
