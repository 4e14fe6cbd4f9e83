"""The CUDA path of `ladder.ops`, timed with CUDA events. It also records the lessons' GPU times."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import torch
from torch import Tensor

import ladder
from ladder import ops
from ladder.bench import Row, graphs, message_pass, rivals
from ladder.bench.peers import compiled, versus
from ladder.compiler import toolchain
from ladder.course import recorded

PAIRS_AT_ONCE = 2**28  # a gigabyte of distances
NEIGHBOURS = 30  # within cube_select's radius


def rows() -> Iterator[Row]:
    if toolchain.why_simulated():
        return
    torch.manual_seed(0)
    recorded.record()
    yield from copies("cuda", max(2**25, torch.cuda.get_device_properties().L2_cache_size))
    yield from three_nn("cuda", 8, 8192, 1024)
    yield from three_nn("cuda", 1, 65536, 16384)
    yield from cube_select("cuda", 8, 8192)
    yield from messages("256 molecules", graphs.molecules(256).cuda(), 64)
    yield from messages("a million edges", graphs.random(100_000, 10**6).cuda(), 32)


def copies(device: str, elements: int) -> Iterator[Row]:
    """The three operators that memory limits, each against a copy that moves as many bytes."""

    def race(case: str, ours: Any, theirs: Callable[..., Tensor], *args: Any) -> Iterator[Row]:
        moved = sum(t.nbytes for t in (*args, ours(*args)) if isinstance(t, Tensor))
        source, copy = torch.zeros(2, moved // 2048 * 256, device=device)
        yield from versus(
            f"{case}, {' × '.join(map(str, args[0].shape))}",
            partial(ours, *args),
            {"eager torch": partial(theirs, *args)},
            {"eager torch": 1, "limit": 0.9},
            limits={"copy": partial(copy.copy_, source)},
            args=args,
        )

    def sum_blocks(x: Tensor, block: int) -> Tensor:
        return x.unflatten(0, (-1, block)).sum(1)

    def matrix(cols: int) -> Tensor:
        return torch.rand(elements // cols // 16 * 16, cols, device=device)

    yield from race("add", ops.add, torch.add, matrix(1024), matrix(1024))
    yield from race("block_sum, wide", ops.block_sum, sum_blocks, matrix(1024), 16)
    yield from race("block_sum, narrow", ops.block_sum, sum_blocks, matrix(9), 16)
    yield from race("block_sum, transposed", ops.block_sum, sum_blocks, matrix(1024).t(), 16)
    x = matrix(256)
    for dim, what in enumerate(["rows", "columns"]):
        index = torch.randperm(x.size(dim), device=device)
        yield from race(
            f"index_select, {what}", ops.index_select, torch.index_select, x, dim, index
        )


def three_nn(device: str, clouds: int, queries: int, points: int) -> Iterator[Row]:
    def with_cdist(queries: Tensor, points: Tensor) -> Tensor:
        slices = queries.split(1 + PAIRS_AT_ONCE // points[..., 0].numel(), 1)
        return torch.cat([torch.cdist(s, points).topk(3, largest=False)[1] for s in slices], 1)

    def with_minima(queries: Tensor, points: Tensor) -> Tensor:
        x, y, z = _offsets(queries, points)
        squared = x * x + y * y + z * z
        columns, found = torch.arange(points.size(1), device=device), []
        for _ in range(3):
            found.append(torch.argmin(squared, -1, keepdim=True))
            squared = torch.where(columns == found[-1], torch.inf, squared)
        return torch.cat(found, -1)

    plain = ladder.build(ladder.stage("three_nn/5_per_query.cu")).three_nn
    yield from _search(
        f"three_nn, {clouds} × {queries} × {points}",
        lambda *args: ops.three_nn(*args)[1],
        lambda *args: plain(*args)[1],
        {"cdist and topk": with_cdist, "torch.compile": compiled(with_minima)},
        *(torch.rand(clouds, count, 3, device=device) for count in (queries, points)),
    )


def cube_select(device: str, clouds: int, points: int) -> Iterator[Row]:
    own = torch.arange(points, device=device)
    weights = torch.tensor([4, 2, 1], device=device)

    def with_cdist(xyz: Tensor, radius: float) -> Tensor:
        """Only the pairs in reach go on, and one minimum finds both distance and index."""
        cloud, i, j = (torch.cdist(xyz, xyz) <= radius).nonzero(as_tuple=True)
        offsets = xyz[cloud, j] - xyz[cloud, i]
        squared = offsets.square().sum(-1).masked_fill_(i == j, torch.inf)
        slots = (cloud * points + i) * 8 + ((offsets > 0) * weights).sum(-1)
        keys = (own + (2**30 << 32)).view(1, points, 1).repeat(clouds, 1, 8)
        keys.view(-1).scatter_reduce_(0, slots, squared.view(torch.int32).long() << 32 | j, "amin")
        return keys.int()

    def with_minima(xyz: Tensor, radius: float) -> Tensor:
        dx, dy, dz = _offsets(xyz, xyz)
        squared, octant = dx * dx + dy * dy + dz * dz, 4 * (dx > 0) + 2 * (dy > 0) + (dz > 0)
        near = (squared <= radius**2) & (own != own[:, None])
        found = [squared.where(near & (octant == k), torch.inf).min(-1) for k in range(8)]
        return torch.stack([j.where(least < torch.inf, own) for least, j in found], -1)

    yield from _search(
        f"cube_select, {clouds} × {points}",
        ops.cube_select,
        ladder.build(ladder.stage("cube_select/3_packed.cu")).cube_select,
        {"cdist and scatter": with_cdist, "torch.compile": compiled(with_minima)},
        torch.rand(clouds, points, 3, device=device),
        (NEIGHBOURS / points / (4 / 3 * torch.pi)) ** (1 / 3),
    )


def messages(name: str, edges: Tensor, features: int) -> Iterator[Row]:
    """Peers are given each edge's reverse for nothing, while our times include finding it."""
    nodes = int(edges.max()) + 1
    x, grad = torch.randn(2, nodes, features, device=edges.device)
    weights = torch.randn(2, features, features, device=edges.device) / features**0.5
    args = x, edges, message_pass.reverse_of(edges, nodes), *weights, message_pass.STEPS
    eager, train = message_pass.eager, partial(message_pass.gradients, grad)
    ways = {"ours": message_pass.tuned, "eager torch": eager, "torch.compile": compiled(eager)}
    trained: dict[str, Any] = {way: partial(train, function) for way, function in ways.items()}
    for direction, peers in ("forward", dict[str, Any](ways)), ("forward and backward", trained):
        ours = partial(peers.pop("ours"), *args)
        calls = rivals.agreeing(peers, args, partial(message_pass.close, ours()))
        case = f"message_pass, {name}, F = {features}, {direction}"
        yield from versus(case, ours, calls, dict.fromkeys(peers, 2.0), check=False)


def _offsets(queries: Tensor, points: Tensor) -> list[Tensor]:
    return [points[:, None, :, axis] - queries[:, :, None, axis] for axis in range(3)]


def _search(
    case: str, ours: Any, plain: Any, in_torch: dict[str, Any], *args: Any
) -> Iterator[Row]:
    """Each returns indices, of which rounding may turn a few."""
    expected, peers = ours(*args), in_torch | {"thread per query": plain}
    calls = rivals.agreeing(peers, args, lambda got: (got == expected).float().mean() > 0.99)
    targets = dict.fromkeys(in_torch, 10.0) | {"thread per query": 2.0}
    yield from versus(case, partial(ours, *args), calls, targets, check=False)
