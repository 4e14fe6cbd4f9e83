"""`message_pass` against `index_add` formulations, forward and backward, and across threads.

Peers sum a node's messages once and subtract each edge's reverse. They are given the position of
that reverse for nothing, while our times include sorting and checking the edges.
"""

from collections.abc import Callable, Iterator
from functools import partial
from statistics import median
from typing import Any

import torch
from torch import Tensor

from ladder import ops
from ladder.bench import Row, graphs, rivals
from ladder.bench.peers import compiled
from ladder.timing import measure, usable_cores
from ladder.timing.clock import Call

STEPS = 3


def rows() -> Iterator[Row]:
    torch.manual_seed(0)
    yield from _race("256 molecules", graphs.molecules(256), 64, target=2)
    yield from _race("a million edges", graphs.random(100_000, 10**6), 32, target=2)
    yield from _race("one molecule", graphs.molecules(1), 16)
    yield from _race("64 molecules", graphs.molecules(64), 300)
    yield from _race("hubs, transposed x", graphs.hubs(10_001, 10**5), 7, transposed=True)


def _race(
    name: str, edges: Tensor, features: int, target: float | None = None, transposed: bool = False
) -> Iterator[Row]:
    nodes = int(edges.max()) + 1
    x = torch.randn(features, nodes).t() if transposed else torch.randn(nodes, features)
    w_node, w_edge = (torch.randn(features, features) / features**0.5 for _ in range(2))
    args = x, edges, reverse_of(edges, nodes), w_node, w_edge, STEPS
    in_torch = {"eager torch": eager} | ({"torch.compile": compiled(eager)} if target else {})
    # Bound here, so that the gradient is the same for every contender.
    train = partial(gradients, torch.randn(nodes, features))
    forward = tuned, in_torch | rivals.installed("message_pass")
    both = partial(train, tuned), {peer: partial(train, f) for peer, f in in_torch.items()}
    directions: dict[str, Any] = {"forward": forward, "forward and backward": both}
    for direction, (ours, peers) in directions.items():
        case, call = f"message_pass, {name}, F = {features}, {direction}", partial(ours, *args)
        calls = rivals.agreeing(peers, args, partial(close, call()))
        targets = dict.fromkeys(in_torch, target) if target else {}
        yield from rivals.race(case, call, calls, targets)
        if target and usable_cores() >= 2:
            yield _scaling(case, call)


def _scaling(case: str, call: Call) -> Row:
    """Each turn has its own warm-up: after a spell on one thread, the second is slow to join in."""
    times: dict[int, list[float]] = {1: [], 2: []}
    for threads in [1, 2] * 3:
        times[threads].append(measure({"ours": call}, threads=threads)["ours"].median)
    return Row(f"{case}, 2 threads", median(times[2]), "ours on 1 thread", median(times[1]), 1.7)


def tuned(
    x: Tensor, edges: Tensor, _: Tensor, w_node: Tensor, w_edge: Tensor, steps: int
) -> Tensor:
    return ops.message_pass(x, edges, w_node, w_edge, steps)


def gradients(grad: Tensor, forward: Callable[..., Tensor], *args: Any) -> tuple[Tensor, ...]:
    x, edges, reverse, w_node, w_edge, steps = args
    leaves = x, w_node, w_edge = [leaf.detach().requires_grad_() for leaf in (x, w_node, w_edge)]
    return torch.autograd.grad(forward(x, edges, reverse, w_node, w_edge, steps), leaves, grad)


def close(ours: Any, theirs: Any) -> bool:
    """As a whole, since a message within rounding of zero may fall on either side of relu."""
    pairs = zip(ours, theirs, strict=True) if isinstance(ours, tuple) else [(ours, theirs)]
    return all((a - torch.as_tensor(b)).norm() < 2e-3 * a.norm() for a, b in pairs)


def reverse_of(edges: Tensor, nodes: int) -> Tensor:
    """Where each edge's reverse is listed."""
    source, target = edges
    reverse = torch.empty_like(source)
    reverse[(source * nodes + target).argsort()] = (target * nodes + source).argsort()
    return reverse


def eager(
    x: Tensor, edges: Tensor, reverse: Tensor, w_node: Tensor, w_edge: Tensor, steps: int
) -> Tensor:
    source, target = edges
    own = (x @ w_node.t()).index_select(0, source)
    messages = own.relu()
    for _ in range(steps - 1):
        total = torch.zeros_like(x).index_add_(0, target, messages)
        others = total.index_select(0, source).sub_(messages.index_select(0, reverse))
        messages = torch.addmm(own, others, w_edge.t()).relu_()
    return torch.zeros_like(x).index_add_(0, target, messages)
