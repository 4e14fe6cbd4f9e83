"""One call of the plain build among poisoned memory, and everything that it changed."""

import time
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch import Tensor

from ladder.checking import layouts, probe
from ladder.checking.cases import Case, Subject
from ladder.checking.comparison import leaves, same_bits
from ladder.checking.examples import Example
from ladder.checking.oracle import Answer
from ladder.checking.probe import Poison
from ladder.compiler import loaded_modules


class Symptom(NamedTuple):
    """What one run showed. Which case showed it may yet change its name."""

    kind: str
    message: str
    evidence: str = ""
    slot: int | None = None  # the argument that it is about
    output: int = 0  # or which of the answer's tensors


@dataclass
class Run:
    answer: Answer
    slots: list[int | None]  # for each tensor of the answer, the argument that it is
    through: list[int]  # in a gradient case, the outputs that have a gradient
    unchanged: set[int]  # arguments
    modified: set[int]  # arguments that changed, and are no part of the answer
    stray_writes: list[Symptom]
    operators: dict[str, int]
    seconds: float


class Refused(Exception):
    """The kernel raised an error."""


def execute(subject: Subject, case: Case, values: list[Any], poison: Poison) -> Run:
    example = subject.examples[case.example]
    if cuda := device_slots(example):  # makes empty() hold NaN there too
        torch._C._set_deterministic_algorithms(bool(poison.fresh), warn_only=True)
    use_threads(case.threads)
    with probe.poisoned(subject.probe, poison) as damage:
        args = subject.arguments(case, values, poison, cuda)
        views = {slot: args[slot].detach() for slot in example.tensors}  # these survive a resize_
        before = {slot: layouts.storage_of(x).clone() for slot, x in views.items()}
        start = time.process_time()
        try:
            with probe.counted(subject.probe) as calls:
                result = subject.call(case, args, poison)
            if cuda:
                torch.cuda.synchronize()
        except Exception as error:
            raise Refused(error) from None
        finally:
            seconds = time.process_time() - start
            use_threads(1)

    stray, unchanged = [], set()
    if damage.after_free:
        stray.append(Symptom("use-after-free", "writes to a tensor that had been freed"))
    if damage.outside:
        stray.append(Symptom("out-of-bounds", "writes outside a tensor"))
    for slot, x in views.items():
        inside, outside = _changes(x, before[slot])
        if not inside:
            unchanged.add(slot)
        if outside:
            message = f"writes to {example.names[slot]}'s storage, outside its view"
            stray.append(Symptom("out-of-bounds", message, "", slot))

    through: list[int] = []
    if case.gradient:
        found, through = result
        answer = Answer(found, found, [])
    elif result is None and not example.written:  # an out= function with a pure reference
        answer = Answer(None, [args[slot] for slot in example.declared], [])
    else:
        answer = answer_of(example, result, args)
    writable = {id(args[slot]): slot for slot in (*example.written, *example.declared)}
    slots = [writable.get(id(x)) for x in (*answer.returned, *answer.written)]
    modified = set(views) - unchanged - set(writable.values() if case.gradient else slots)
    operators = {} if case.gradient else calls.counts
    return Run(answer, slots, through, unchanged, modified, stray, operators, seconds)


def _changes(x: Tensor, before: Tensor) -> tuple[bool, bool]:
    """Whether the storage of `x` differs from `before` inside its view, and outside it."""
    now = layouts.storage_of(x)
    if same_bits(now, before):
        return False, False
    view = before.as_strided(x.shape, x.stride(), x.storage_offset())
    inside = not same_bits(view, x)
    layouts.unexpanded(view, x).copy_(layouts.unexpanded(x, x))
    resized = now.shape != before.shape
    return inside or resized, not resized and not same_bits(now, before)


def device_slots(example: Example) -> set[int]:
    """The arguments that belong on a GPU."""
    backends = {module.backend for module in loaded_modules()}
    if "simulator" in backends:
        return set()
    return example.cuda or set(example.tensors if "gpu" in backends else ())


def use_threads(count: int) -> None:
    if torch.get_num_threads() != count:
        torch.set_num_threads(count)


def answer_of(example: Example, result: Any, args: list[Any]) -> Answer:
    written = [args[slot] for slot in example.written]
    returned = [x for x in leaves(result) if not any(x is arg for arg in written)]
    return Answer(result, returned, written)
