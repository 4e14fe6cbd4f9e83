"""The examples that a check starts from, and what the reference shows about their arguments."""

import inspect
import itertools
import random
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils import _pytree as pytree

from ladder.checking import lengths
from ladder.checking.comparison import as_tensor, leaves, same_bits, widened
from ladder.checking.layouts import Geometry

MOST_EXAMPLES = 100

Call = tuple[tuple[Any, ...], dict[str, Any]]


@dataclass
class Example:
    """One call, flattened: a slot for each argument, or for each item of a list."""

    skeleton: Call  # the call, with slot numbers for values
    values: list[Any]  # tensors are contiguous and on the CPU
    names: list[str]
    geometry: dict[int, Geometry]  # of the tensors that were given with other strides
    arrays: set[int]  # given as NumPy arrays
    cuda: set[int]
    gradients: list[int]
    declared: list[int]  # the operator's schema says that it writes them
    written: tuple[int, ...] = ()  # the reference writes them
    outputs: frozenset[int] = frozenset()  # written or declared, and never read
    axes: tuple[lengths.Axis, ...] = ()
    seconds: float = 0.0  # that the reference took

    @cached_property
    def tensors(self) -> list[int]:
        return [slot for slot, x in enumerate(self.values) if is_dense(x)]

    @cached_property
    def floats(self) -> list[int]:
        return [slot for slot in self.tensors if self.values[slot].is_floating_point()]

    @property
    def dtype(self) -> torch.dtype | None:
        return self.values[self.floats[0]].dtype if self.floats else None

    def spelled(self, values: Sequence[Any]) -> Call:
        def value(slot: int) -> Any:
            is_array = slot in self.arrays and isinstance(values[slot], Tensor)
            return values[slot].numpy() if is_array else values[slot]

        return pytree.tree_map(value, self.skeleton)

    def call(self, function: Callable[..., Any], values: Sequence[Any]) -> Any:
        args, kwargs = self.spelled(values)
        return function(*args, **kwargs)

    def copies(self, values: Sequence[Any]) -> list[Any]:
        """Fresh arguments for the reference, on the devices that it was written for."""
        return [
            x.to("cuda" if slot in self.cuda else "cpu", copy=True) if isinstance(x, Tensor) else x
            for slot, x in enumerate(values)
        ]


def is_dense(x: Any) -> bool:
    return isinstance(x, Tensor) and x.layout == torch.strided


def size_of(values: Iterable[Any]) -> int:
    return max([x.numel() for x in values if is_dense(x)], default=0)


def gather(
    function: Callable[..., Any],
    reference: Callable[..., Any],
    given: list[Call],
    inputs: Callable[[], Iterable[Any]] | None,
    keywords: dict[str, Any],
    seed: int,
) -> list[Example]:
    """Runs in a child, since the generator and the reference are the user's code too."""
    torch.set_num_threads(1)
    for reseed in torch.manual_seed, random.seed, np.random.seed:
        reseed(seed % 2**32)
    examples = [_flatten(function, reference, call) for call in given]
    for args in itertools.islice(inputs() if inputs else (), MOST_EXAMPLES):
        call = tuple(args) if isinstance(args, tuple | list) else (args,)
        examples.append(_flatten(function, reference, (call, keywords)))
    if not examples:
        raise ValueError("inputs= yielded nothing, so there is nothing to check")
    for number, example in enumerate(examples):
        try:
            result = _learn_roles(example, reference)
        except Exception as error:
            shapes = [getattr(x, "shape", x) for x in example.values]
            raise ValueError(f"The reference raised {error!r} on the example {shapes}") from error
        if number < len(given):  # a generator owns its shapes
            example.axes = _find_axes(example, reference, result)
    return examples


def _flatten(function: Callable[..., Any], reference: Callable[..., Any], call: Call) -> Example:
    example = Example(call, [], [], {}, set(), set(), [], [])
    schema = getattr(getattr(function, "default", function), "_schema", None)
    parameters = schema.arguments if schema else []
    names = [p.name for p in parameters if not p.name.startswith("_")]
    names = names or _parameters(reference) or _parameters(function)
    seen: dict[int, int] = {}  # a tensor that is passed twice stays one tensor

    def slot_of(path: tuple[Any, ...], x: Any) -> int:
        key = getattr(path[1], "idx", getattr(path[1], "key", None))
        name = key if isinstance(key, str) else [*names[key:], f"arg{key}"][0]
        slot = len(example.values)
        if isinstance(x, Tensor | np.ndarray):
            slot = seen.setdefault(id(x), slot)
        if any(p.is_write and key in (n, p.name) for n, p in enumerate(parameters)) and is_dense(x):
            example.declared.append(slot)
        if slot < len(example.values):
            return slot
        if isinstance(x, np.ndarray):
            example.arrays.add(slot)
            x = as_tensor(x)
        if is_dense(x):
            if x.storage_offset() or not x.is_contiguous():
                example.geometry[slot] = Geometry(x.stride(), int(x.storage_offset()))
            example.cuda |= {slot} if x.is_cuda else set()
            example.gradients += [slot] * x.requires_grad
            x = torch.empty(x.shape, dtype=x.dtype).copy_(x.detach())
        example.values.append(x)
        example.names.append(f"{name}_{slot}" if path[2:] else name)
        return slot

    example.skeleton = pytree.tree_map_with_path(slot_of, call)
    return example


def _parameters(function: Callable[..., Any]) -> list[str]:
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):  # built in
        return []
    return [p.name for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]


def _answer(
    example: Example, reference: Callable[..., Any], values: list[Any]
) -> tuple[Any, list[Any]]:
    args = example.copies(values)
    try:
        return example.call(reference, args), args
    except Exception as error:  # it may lack half precision on the CPU
        args = example.copies([widened(x) for x in values])
        try:
            return example.call(reference, args), args
        except Exception:
            raise error from None


def _learn_roles(example: Example, reference: Callable[..., Any]) -> list[Tensor]:
    """Find which arguments the reference writes, and which of those it never reads."""
    start = time.process_time()
    result, after = _answer(example, reference, example.values)
    example.seconds = time.process_time() - start
    example.written = tuple(
        slot
        for slot in example.tensors
        if after[slot]._version or not same_bits(after[slot], example.values[slot].to(after[slot]))
    )

    def effects(result: Any, after: list[Any]) -> list[Tensor]:
        return [as_tensor(x) for x in [*leaves(result), *(after[s] for s in example.written)]]

    def effects_with(slot: int, fill: float) -> list[Tensor]:
        values = list(example.values)
        values[slot] = torch.full(values[slot].shape, fill).to(values[slot])
        return effects(*_answer(example, reference, values))

    for slot in {*example.written, *example.declared} - set(example.gradients):
        with suppress(Exception):
            first, *others = (effects_with(slot, fill) for fill in (0, 100, -100))
            if all(all(map(same_bits, first, other)) for other in others):
                example.outputs |= {slot}
    for slot in example.outputs:
        example.values[slot].zero_()  # it may have come from empty()
    return effects(result, after)


def _find_axes(
    example: Example, reference: Callable[..., Any], results: list[Tensor]
) -> tuple[lengths.Axis, ...]:
    """The leading dimensions of the first argument, of the largest, and of the result."""
    values = example.values
    slots = [slot for slot in example.tensors if values[slot].dim() and values[slot].numel()]
    like_result = [s for s in slots if results and results[0].shape[:1] == values[s].shape[:1]]
    largest = sorted(slots, key=lambda slot: -values[slot].numel())
    anchors = {
        len(values[slot]): slot for slot in reversed(slots[:1] + largest[:1] + like_result[:1])
    }

    def accepts(axis: lengths.Axis, n: int) -> bool:
        if (changed := lengths.resized(values, axis, n, example.outputs)) is None:
            return False
        try:
            _, after = _answer(example, reference, changed)
        except Exception:
            return False
        sized = [slot for slot in example.tensors if values[slot].numel()]  # out= may be resized
        return all(after[slot].shape == changed[slot].shape for slot in sized)

    axes: list[lengths.Axis] = []
    for length, anchor in reversed(anchors.items()):
        # Never 1, which any reference that broadcasts would accept.
        tries = [5 if length == 7 else 7, 2 * length if length < 4096 else length // 2]
        tries += [length - 1] * (2 < length < 8)
        guesses = lengths.candidates(values, anchor)
        axes += itertools.islice((a for a in guesses if any(accepts(a, n) for n in tries)), 1)
    return tuple(axes)
