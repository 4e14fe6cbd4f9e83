"""`ladder.trace`: one call on the simulator, with every access counted."""

import inspect
from collections.abc import Callable
from typing import Any

import torch
from torch.utils._pytree import keystr, tree_leaves_with_path, tree_map_only

from ladder import isolation
from ladder.tracing.counts import Launch, Layout, Trace
from ladder.tracing.recorder import buffer_of, record
from ladder.tracing.variant import traced_variant

LIMITS = isolation.Limits(seconds=120)


def trace(function: Callable[..., Any], *args: Any) -> Trace:
    """Runs a CUDA operator, or a Python function that calls some, on the simulator.

    The call is made in another process, so the arguments are not changed. A kernel's mistakes are
    listed in the trace's `faults`.
    """
    variant = traced_variant()
    if variant is None:
        raise RuntimeError("ladder.trace needs g++ on Linux; `ladder doctor` names the compiler")
    args = tree_map_only(torch.Tensor, _on_cpu, args)
    names = _argument_names(function, len(args))
    result: Trace = isolation.run(
        _trace_here, function, names, args, variant=variant, limits=LIMITS, preload=[__package__]
    ).unwrap()
    return result


def _on_cpu(tensor: torch.Tensor) -> torch.Tensor:
    """The whole storage is copied, because strides and offset decide the counts."""
    if tensor.is_cpu:
        return tensor
    storage, offset = tensor.untyped_storage().cpu(), tensor.storage_offset()
    return torch.empty(0, dtype=tensor.dtype).set_(storage, offset, tensor.shape, tensor.stride())


def _argument_names(function: Callable[..., Any], count: int) -> list[str]:
    if isinstance(function, torch._ops.OpOverload):
        names = [argument.name for argument in function._schema.arguments]
    else:
        names = list(inspect.signature(function).parameters) if inspect.isfunction(function) else []
    return names[:count] + [f"arg{number}" for number in range(len(names), count)]


def _tensors_in(name: str, value: object) -> dict[str, torch.Tensor]:
    leaves = tree_leaves_with_path(value)
    return {name + keystr(path): leaf for path, leaf in leaves if isinstance(leaf, torch.Tensor)}


def _layout(tensor: torch.Tensor) -> Layout:
    offset = int(tensor.storage_offset())
    return Layout(buffer_of(tensor), tuple(tensor.shape), tensor.stride(), offset, tensor.itemsize)


def _trace_here(function: Callable[..., Any], names: list[str], args: tuple[Any, ...]) -> Trace:
    tensors: dict[str, torch.Tensor] = {}
    for name, value in zip(names, args, strict=True):
        tensors |= _tensors_in(name, value)
    launches: list[Launch] = []
    result = error = None
    with record(tensors, launches) as recording:
        try:
            result = function(*args)
        except RuntimeError as raised:
            error = raised
        tensors |= _tensors_in("result", result)
        layouts = {name: _layout(tensor) for name, tensor in tensors.items() if tensor.numel()}
    if error and not recording.faults:
        raise error
    if not launches and not recording.faults:
        raise ValueError("the call launched no CUDA kernel, so there is nothing to trace")
    instructions = tuple(i for launch in launches for i in launch.instructions)
    result = tree_map_only(torch.Tensor, torch.Tensor.detach, result)
    return Trace(instructions, launches, layouts, recording.faults, recording.advice, result)
