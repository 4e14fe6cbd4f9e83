"""A case's input, as Python that can be pasted into a cell."""

import math
from typing import Any

import torch
from torch import Tensor

from ladder.checking import layouts
from ladder.checking.cases import Case, Subject

MOST_ELEMENTS = 48


class _Name(str):
    __repr__ = str.__str__


def listing(subject: Subject, case: Case, args: list[Any], number: int) -> str:
    """A tensor that is too long to write out is taken from finding `number` of the report."""
    example, lines = subject.examples[case.example], []
    shown = list(args)
    for slot in example.tensors:
        x, name = args[slot], example.names[slot]
        view = subject.view(case, slot, x)
        if subject.is_ramp(case, slot, x):
            base = (view or layouts.dense(x)).base
            code = f"torch.arange({math.prod(base)}.{_dtype(x)})"
            code += f".view({', '.join(map(str, base)) or '()'})" * (len(base) != 1)
            code += view.code if view else ""
        elif slot in example.outputs:
            code = f"torch.empty({view.base if view else tuple(x.shape)}{_dtype(x)})"
            code += view.code if view else ""
        elif x.numel() > MOST_ELEMENTS:
            code = f"report.findings[{number}].inputs[{name!r}]"
        else:
            code = _laid_out(x, view)
        code += ".requires_grad_()" * (bool(case.gradient) and slot in example.gradients)
        if view or x.numel() > MOST_ELEMENTS:
            code += f"  # shape {tuple(x.shape)}" + f", strides {x.stride()}" * bool(view)
        lines.append(f"{name} = {code}")
        shown[slot] = _Name(name + ".numpy()" * (slot in example.arrays))
    if case.threads > 1:
        lines.append(f"torch.set_num_threads({case.threads})")
    positional, keywords = example.spelled(shown)
    spelled = [*map(repr, positional), *(f"{key}={value!r}" for key, value in keywords.items())]
    call = f"{subject.name}({', '.join(spelled)})"
    if case.gradient == "constant":
        call += ".sum().backward()"
    elif case.gradient:
        gradient = "torch.arange(y.numel()).cos().view(y.shape).to(y)" + _RELAID[case.gradient]
        call = f"y = {call}\ny.backward({gradient})"
    return "\n".join([*lines, call])


# Gradients, whose shape is known only once the call has run.
_RELAID = {
    "contiguous": "",
    "sliced": ".tile(2)[..., : y.size(-1)]",
    "transposed": ".transpose(0, -1).contiguous().transpose(0, -1)",
    "stepped": ".repeat_interleave(2, -1)[..., ::2]",
}


def _laid_out(x: Tensor, view: layouts.View | None) -> str:
    if view is None:
        return _literal(x)
    if 0 in x.stride():  # nothing can be copied into a view that overlaps itself
        return _literal(layouts.storage_of(x).view(view.base)) + view.code
    return f"torch.zeros({view.base}{_dtype(x)}){view.code}.copy_({_literal(x)})"


def _literal(x: Tensor) -> str:
    if not x.numel():
        return f"torch.empty({tuple(x.shape)}{_dtype(x)})"

    def text(item: Any) -> str:
        if isinstance(item, list):
            return f"[{', '.join(map(text, item))}]"
        if not isinstance(item, float):
            return repr(item)
        if not math.isfinite(item):
            return f"float('{item}')"
        shorter = (float(f"{item:.{digits}g}") for digits in range(1, 18))
        return repr(next(y for y in shorter if torch.tensor(y, dtype=x.dtype).item() == item))

    return f"torch.tensor({text(x.tolist())}{'' if x.dtype == torch.int64 else _dtype(x)})"


def _dtype(x: Tensor) -> str:
    return "" if x.dtype == torch.float32 else f", dtype={x.dtype}"
