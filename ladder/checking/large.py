"""One input of more than 2³¹ elements: the example's rows at each end, and zeros between.

The zeros are pages that nobody wrote, so reading them takes no memory.
"""

import mmap
import re
from dataclasses import replace
from typing import Any

import psutil
import torch
from torch import Tensor

from ladder import isolation
from ladder.checking import comparison, lengths
from ladder.checking.cases import Subject
from ladder.checking.examples import Example, size_of
from ladder.checking.execution import device_slots
from ladder.checking.report import Finding, Gap, Report
from ladder.checking.trial import refused

TITLE = "over 2³¹ elements"
SECONDS = 120.0
PERIOD = 6720  # rows: lengths that differ by this much end alike, for most block sizes
ENDS = 64


def with_large(report: Report, subject: Subject, wanted: bool) -> Report:
    outcome: Finding | Gap | None = Gap("large", TITLE)
    if wanted and report.backend == "simulator":
        outcome = Gap("large", TITLE, "too many to simulate")
    elif wanted and report.ok:
        outcome = _check(subject)
    if outcome is None:
        return replace(report, passed=[*report.passed, TITLE])
    if isinstance(outcome, Finding):
        return replace(report, findings=[outcome])
    if outcome.category == "refused":
        return replace(report, refused=[*report.refused, replace(outcome, category="large")])
    return replace(report, not_tested=[*report.not_tested, outcome])


def _check(subject: Subject) -> Finding | Gap | None:
    """A finding, a refusal (category "refused") or a reason that it was not tested."""
    example = subject.examples[0]
    limits = isolation.Limits(SECONDS, int(psutil.virtual_memory().available * 0.8))
    outcome = isolation.run(_attempt, subject, example, limits=limits)
    ran = "kernel" in outcome.notes
    if outcome.status == "returned":
        return outcome.value
    if ran and outcome.status == "crashed":
        return _overflow(example, f"it {outcome.describe()}")
    return Gap("large", TITLE, f"the {'kernel' if ran else 'reference'} {outcome.describe()}")


def _axis_and_rows(example: Example) -> tuple[lengths.Axis, int]:
    """The axis with the widest rows; a generator's examples have only a guess at one."""
    slots = [slot for slot in example.tensors if example.values[slot].dim()]
    largest = max(slots, key=lambda slot: example.values[slot].numel())
    axes = example.axes or [next(lengths.candidates(example.values, largest))]
    axis = max(axes, key=lambda axis: size_of(example.values[slot] for slot in axis.dims))
    row = size_of(example.values[slot] for slot in axis.dims) // axis.length
    return axis, (2**31 // row // PERIOD + 1) * PERIOD + 2 * axis.length


def _overflow(example: Example, evidence: str) -> Finding:
    axis, rows = _axis_and_rows(example)
    lines = [
        f"{name} = torch.zeros({(rows, *x.shape[1:])}, dtype={x.dtype})"
        f"  # with the example's rows at each end"
        for slot, (name, x) in enumerate(zip(example.names, example.values, strict=True))
        if slot in axis.dims
    ]
    message = f"right on small input, wrong on {TITLE}"
    return Finding("index-overflow", message, None, "\n".join(lines), evidence)


def _attempt(subject: Subject, example: Example) -> Finding | Gap | None:
    axis, rows = _axis_and_rows(example)
    meaningful = [x for slot, x in enumerate(example.values) if slot not in example.outputs]
    ordered = any(lengths.is_index(x) and lengths.is_sorted(x) for x in meaningful)
    if ordered or any(dims != (0,) for dims in axis.dims.values()):
        return Gap("large", TITLE, "zeros cannot lengthen these arguments")

    def ends(function: Any, rows: int, cuda: set[int]) -> list[Tensor]:
        args = [_padded(example, axis, slot, rows) for slot in range(len(example.values))]
        args = [x.cuda() if slot in cuda else x for slot, x in enumerate(args)]
        result = comparison.leaves(example.call(function, args))
        written = [args[slot] for slot in example.written or example.declared]
        outputs = [x for x in result if not any(x is arg for arg in written)] + written
        flat = [
            x.reshape(-1) if isinstance(x, Tensor) else comparison.as_tensor(x).view(-1)
            for x in outputs
        ]
        return [torch.cat([x[:ENDS], x[-ENDS:]]).cpu() for x in flat]

    # If more zeros change nothing at the ends, the reference need not meet the large input.
    few = 2 * axis.length + PERIOD
    expected, longer = (ends(subject.reference, n, example.cuda) for n in (few, few + PERIOD))
    if comparison.mismatch(expected, longer):
        expected = ends(subject.reference, rows, example.cuda)
    isolation.note("kernel")
    try:
        got = ends(subject.function, rows, device_slots(example))
    except Exception as error:
        result = refused(error)
        if re.search(r"-\d{8}|negative|max_size", result.message):  # a size that wrapped round
            return _overflow(example, result.message)
        if result.status == "refused" and not isinstance(error, torch.OutOfMemoryError | OSError):
            return Gap("refused", TITLE, result.message)
        return Gap("large", TITLE, result.message or "it does not fit in memory")
    problem = comparison.mismatch(got, expected, example.values)
    return _overflow(example, f"the ends of {problem}") if problem else None


def _padded(example: Example, axis: lengths.Axis, slot: int, rows: int) -> Any:
    x = example.values[slot]
    if slot in axis.scalars:
        return x // axis.length * rows
    if slot not in axis.dims:
        return x.clone() if isinstance(x, Tensor) else x
    zeros = mmap.mmap(-1, x.nbytes // len(x) * rows, flags=mmap.MAP_PRIVATE)
    padded = torch.frombuffer(zeros, dtype=x.dtype).view(rows, *x.shape[1:])
    padded[: len(x)] = padded[-len(x) :] = x
    return padded
