"""A case is a recipe for one input, small enough to send about and the same in every process."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from ladder.checking import layouts, lengths
from ladder.checking.comparison import is_float, leaves
from ladder.checking.examples import Example
from ladder.checking.probe import POISONS, Poison

DERIVED = "layout", "dtype", "gradient"  # the categories that change more than lengths
SIMPLE = "ramp", "rounded"


@dataclass(frozen=True)
class Case:
    example: int = 0
    lengths: tuple[tuple[int, int], ...] = ()  # (axis, its new length)
    dtype: torch.dtype | None = None
    layout: str = "contiguous"
    target: int | None = None  # the one argument that gets the dtype or layout; None for all
    threads: int = 1
    gradient: str | None = None  # the layout of the gradient that is sent back
    simple: str | None = None  # "ramp" or "rounded": values that are short to write

    @property
    def category(self) -> str:
        if self.gradient:
            return "gradient"
        if self.layout != "contiguous":
            return "layout"
        if self.dtype:
            return "dtype"
        if self.threads > 1:
            return "threads"
        if self.lengths:
            return "size" if all(n for _, n in self.lengths) else "empty"
        return "example"

    @property
    def poison(self) -> Poison:
        return POISONS[(self.example + sum(n for _, n in self.lengths[:1]) % 3) % 2]

    def applies_to(self, slot: int) -> bool:
        return self.target in (None, slot)


@dataclass
class Subject:
    """What is being checked, and how to build the arguments of any case."""

    name: str
    function: Callable[..., Any]
    reference: Callable[..., Any]
    compare: Callable[..., Any] | None
    examples: list[Example]
    probe: Path

    def label(self, case: Case) -> str:
        """What a report's last lines call this case."""
        if case.category == "size":
            axis, n = case.lengths[-1]
            is_long = n > max(64, self.examples[case.example].axes[axis].length)
            return "long" if is_long else "odd sizes"
        return {
            "example": "contiguous",
            "empty": "empty",
            "threads": "several threads",
            "layout": case.layout,
            "dtype": dtype_name(case.dtype) if case.target is None else "mixed dtypes",
            "gradient": "gradients" if case.gradient == "contiguous" else "strided gradients",
        }[case.category]

    def view(self, case: Case, slot: int, x: Tensor) -> layouts.View | None:
        """How the case lays out this argument; None if that is just contiguous."""
        example = self.examples[case.example]
        if case.layout == "contiguous" or not case.applies_to(slot):
            return None
        if case.layout == "as given":
            geometry = example.geometry.get(slot)
            return layouts.view(geometry, tuple(x.shape)) if geometry and x.numel() else None
        if case.layout == "broadcast":
            fixed = slot in example.written or slot in example.declared or not is_float(x)
            if fixed or _has_structure(x):
                return None
        return layouts.view(case.layout, tuple(x.shape))

    def is_ramp(self, case: Case, slot: int, x: Tensor) -> bool:
        is_input = slot not in self.examples[case.example].outputs
        return case.simple == "ramp" and x.is_floating_point() and is_input

    def values(self, case: Case) -> list[Any] | None:
        """The case's arguments, contiguous; None if there is no such input."""
        example = self.examples[case.example]
        values: list[Any] | None = list(example.values)
        for axis, n in case.lengths:
            values = values and lengths.resized(values, example.axes[axis], n, example.outputs)
        if values is None:
            return None
        views = {slot: self.view(case, slot, values[slot]) for slot in example.tensors}
        if case.layout != "contiguous" and not any(views.values()):
            return None
        for slot, view in views.items():
            x = values[slot]
            if case.dtype and slot in example.floats and case.applies_to(slot):
                if case.target is not None or x.dtype == example.dtype:
                    x = x.to(case.dtype)
                if not torch.equal(x.isinf(), values[slot].isinf()):
                    return None
            if self.is_ramp(case, slot, x):
                if lengths.has_square_structure(x):
                    return None
                view = view or layouts.dense(x)
                x = view.take(layouts.ramp(view, x.dtype)).contiguous()
            elif case.simple == "rounded" and slot in example.floats:
                x = x.double().round(decimals=2).to(x.dtype)
            if view and case.layout == "broadcast":
                x = x[:1].expand_as(x).contiguous()
            values[slot] = x
        return values

    def arguments(self, case: Case, values: list[Any], poison: Poison, cuda: set[int]) -> list[Any]:
        """Fresh tensors in the case's layout, with poison wherever the kernel should not read."""
        example, args = self.examples[case.example], list(values)
        for slot in example.tensors:
            x = values[slot]
            view = self.view(case, slot, x) or layouts.dense(x)
            if self.is_ramp(case, slot, x):
                base = layouts.ramp(view, x.dtype)
            else:
                base = layouts.filled(view.base, x.dtype, poison.margin)
            if slot in example.outputs:
                x = layouts.filled(x.shape, x.dtype, poison.fresh)
            args[slot] = layouts.store(x, base.cuda() if slot in cuda else base, view)
        return args

    def call(self, case: Case, args: list[Any], poison: Poison) -> Any:
        """The kernel's result, or in a gradient case its gradients."""
        example = self.examples[case.example]
        if case.gradient:
            return gradients(example, self.function, args, case.gradient, poison)
        return example.call(self.function, args)


def dtype_name(dtype: torch.dtype | None) -> str:
    return str(dtype).removeprefix("torch.")


def _has_structure(x: Tensor) -> bool:
    return lengths.is_sorted(x) or lengths.has_square_structure(x)


class _SendBack(torch.autograd.Function):
    """A scalar whose backward hands `output` exactly this gradient, strides and all."""

    @staticmethod
    def forward(ctx: Any, output: Tensor, gradient: Tensor) -> Tensor:
        ctx.gradient = gradient
        return torch.zeros(())

    @staticmethod
    def backward(ctx: Any, _: Tensor) -> tuple[Tensor, None]:
        return ctx.gradient, None


def gradients(
    example: Example,
    function: Callable[..., Any],
    args: list[Any],
    layout: str,
    poison: Poison,
    through: list[int] | None = None,
) -> tuple[list[Tensor], list[int]]:
    """The gradient of each argument that needs one, and which outputs they came through."""
    sources = [args[slot].clone().requires_grad_() for slot in example.gradients]
    with torch.enable_grad():
        for slot, source in zip(example.gradients, sources, strict=True):
            args[slot].copy_(source)  # not a leaf, so that it may be written in place
        written = [args[slot] for slot in example.written]
        returned = leaves(example.call(function, args))
        outputs = written + [x for x in returned if not any(x is arg for arg in written)]
        flows = [n for n, x in enumerate(outputs) if isinstance(x, Tensor) and x.requires_grad]
        through = [n for n in flows if through is None or n in through]
        ends = [_SendBack.apply(outputs[n], _upstream(outputs[n], layout, poison)) for n in through]
        if not ends:
            return [torch.zeros_like(source) for source in sources], []
        return list(torch.autograd.grad(ends, sources, materialize_grads=True)), through


def _upstream(output: Tensor, layout: str, poison: Poison) -> Tensor:
    shape = tuple(output.shape)
    values = torch.arange(math.prod(shape)).cos().view(shape)  # starts at 1, which "constant" keeps
    view = layouts.view(layout, shape) or layouts.dense(values)
    base = layouts.filled(view.base, output.dtype, poison.margin)
    return layouts.store(values, base.to(output.device), view)
