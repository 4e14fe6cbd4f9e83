"""Runs one case in the plain build, and says what was wrong with it. Runs in a child."""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import torch
from torch import Tensor
from torch.utils import _pytree as pytree

from ladder import simulator
from ladder.checking import comparison
from ladder.checking.cases import Case, Subject, dtype_name, gradients
from ladder.checking.comparison import is_float, same_bits
from ladder.checking.examples import Example, size_of
from ladder.checking.execution import Refused, Run, Symptom, answer_of, execute
from ladder.checking.oracle import Answer, Oracle, Rejected
from ladder.checking.probe import Poison


@dataclass
class Result:
    status: str  # "passed", "failed", "refused" or "skipped"
    symptoms: list[Symptom] = field(default_factory=list)
    message: str = ""  # why it was refused or skipped
    size: int = 0  # elements in the largest argument
    kernel_seconds: float = 0.0
    seconds: float = 0.0
    operators: dict[str, int] = field(default_factory=dict)
    launches: int = 0  # on the simulator
    widths: tuple[int, ...] = ()  # bytes in an element of each result
    endless: bool = False  # it ran into a limit, so it is too costly to repeat
    blank: bool = False  # every result was zero, as from a stub


# What it means if the result changes with each kind of poison. Reading past a tensor may reach
# the other two, so margins go first.
DEPENDENCES = {
    "margin": ("stray-read", "depends on memory outside the tensors"),
    "freed": ("use-after-free", "depends on a tensor that had been freed"),
    "fresh": ("unwritten-output", "depends on what empty() happened to hold"),
}


class Trials:
    """`announce(who)` is called before the "kernel" or the "reference" runs, in case it dies."""

    def __init__(self, subject: Subject, announce: Callable[[str], None]) -> None:
        self.subject, self.announce = subject, announce
        self.oracles: dict[Case, Oracle] = {}

    def run(self, case: Case) -> Result:
        start = time.process_time()
        if (values := self.subject.values(case)) is None:
            return Result("skipped")
        try:
            oracle = self._oracle(case, values)
            launched = simulator.launch_count()
            run = self.execute(case, values, case.poison)
            if case.gradient:
                oracle = self._gradient_oracle(case, values, run.through)
        except Rejected:
            return Result("skipped", message="the reference rejects it")
        except Refused as refusal:
            return replace(refused(refusal.args[0]), size=size_of(values))
        example = self.subject.examples[case.example]
        symptoms = [
            Symptom("modified-input", f"changes {name}, which the reference leaves alone", "", slot)
            for slot, name in enumerate(example.names)
            if slot in run.modified
        ]
        if wrong := self._judge(case, values, run, oracle):
            symptoms.append(self._explain(case, values, run, wrong))
        symptoms += run.stray_writes
        return Result(
            "failed" if symptoms else "passed",
            symptoms,
            size=size_of(values),
            kernel_seconds=run.seconds,
            seconds=time.process_time() - start,
            operators=run.operators,
            launches=simulator.launch_count() - launched,
            widths=tuple(x.itemsize for x in run.answer.returned if isinstance(x, Tensor)),
            blank=bool(symptoms and run.answer.tensors)
            and not any(x.any() for x in run.answer.tensors),
        )

    def _oracle(self, case: Case, values: list[Any]) -> Oracle:
        example = self.subject.examples[case.example]
        key = replace(case, threads=1, gradient=None)
        if case.layout != "broadcast" and not case.simple and not case.dtype:
            key = replace(key, layout="contiguous", target=None)

        def evaluate(args: list[Any]) -> Answer:
            return answer_of(example, example.call(self.subject.reference, args), args)

        if key not in self.oracles:
            self.oracles[key] = self._ask(case, values, evaluate)
        return self.oracles[key]

    def _gradient_oracle(self, case: Case, values: list[Any], through: list[int]) -> Oracle:
        example, reference = self.subject.examples[case.example], self.subject.reference

        def evaluate(args: list[Any]) -> Answer:
            layout = "constant" if case.gradient == "constant" else "contiguous"
            found, used = gradients(example, reference, args, layout, case.poison, through or None)
            if not used:
                raise Rejected
            return Answer(found, found, [])

        return self._ask(case, values, evaluate)

    def _ask(self, case: Case, values: list[Any], evaluate: Callable[..., Answer]) -> Oracle:
        example = self.subject.examples[case.example]

        def attempt(values: list[Any]) -> Answer | None:
            self.announce("reference")
            try:
                return evaluate(example.copies(values))
            except Exception:
                return None

        grown = any(n > example.axes[axis].length for axis, n in case.lengths)
        return Oracle(attempt, values, grown or case.layout == "broadcast", bool(case.dtype))

    def execute(self, case: Case, values: list[Any], poison: Poison) -> Run:
        self.announce("kernel")
        return execute(self.subject, case, values, poison)

    def _judge(self, case: Case, values: list[Any], run: Run, oracle: Oracle) -> Symptom | None:
        example, answer = self.subject.examples[case.example], run.answer
        if case.gradient and not run.through:
            return Symptom("wrong-gradient", "no result has a gradient; is a backward registered?")
        if not oracle.native.returned and answer.written:  # returning a written argument is a habit
            answer = answer._replace(returned=[])
        if case.category == "example" and not oracle.exact and oracle.native.result is None:
            raise ValueError("The reference returns nothing and writes nothing to compare with.")
        got = answer.tensors
        if problem := comparison.shape_mismatch(got, oracle.exact):
            return Symptom("wrong-shape", problem)
        count = len(answer.returned)
        names = [comparison.output_name(n, count) for n in range(count)]
        names += [example.names[slot] for slot in example.written]
        if case.gradient:
            names = [f"the gradient of {example.names[slot]}" for slot in example.gradients]
        for name, ours, theirs in zip(names, answer.returned, oracle.native.returned, strict=False):
            if _has_wrong_dtype(case, ours, theirs, values):
                dtypes = f"{dtype_name(ours.dtype)}, not {dtype_name(theirs.dtype)}"
                return Symptom("wrong-dtype", f"{name} is {dtypes}")
        vouched = None if case.gradient else self._compare(example, values, answer, oracle.native)
        for index, (name, ours) in enumerate(zip(names, got, strict=True)):
            if vouched and (index < count or not count):
                continue
            if (wrong := oracle.wrong(index, ours)).any():
                slot = run.slots[index - len(got)]
                evidence = comparison.describe(ours, oracle.exact[index], wrong)
                if not is_float(ours) and vouched is None and example.floats and example.axes:
                    evidence += "\nif both are right, as in a tie, pass compare="
                return Symptom("wrong-values", name, evidence, slot, index)
        if vouched is False and not case.dtype:  # its tolerance was chosen for the example's dtype
            return Symptom("wrong-values", "the result", "compare= rejected it")
        return None

    def _compare(self, example: Example, values: list[Any], *answers: Answer) -> bool | None:
        """What the user's own `compare` says, if there is one."""
        if (compare := self.subject.compare) is None:
            return None
        args = example.spelled(example.copies(values))[0]
        device = "cuda" if example.cuda else "cpu"

        def shown(answer: Answer) -> Any:
            outputs = answer.returned + answer.written
            returns = answer.returned and answer.result is not None
            result = answer.result if returns else outputs[0] if len(outputs) == 1 else outputs
            return pytree.tree_map_only(Tensor, lambda x: x.to(device, copy=True), result)

        got, expected = answers
        try:
            return bool(compare(shown(got), shown(expected), *args))
        except Exception:  # garbage may trip it; a mistake of its own shows on the right answer too
            compare(shown(expected), shown(expected), *args)
            return False

    def _explain(self, case: Case, values: list[Any], run: Run, wrong: Symptom) -> Symptom:
        """Find out whether a wrong value came from memory that should not have been read."""
        if wrong.kind != "wrong-values":
            return wrong
        name = wrong.message

        def rerun(poison: Poison) -> Run | None:
            with suppress(Refused):
                return self.execute(case, values, poison)
            return None

        def repeats(poison: Poison) -> bool:
            again, first = rerun(poison), run.answer.tensors[wrong.output]
            second = again.answer.tensors[wrong.output :] if again else []
            return bool(second) and same_bits(first, second[0])

        # A tiny input may be left alone by another mistake. And since arithmetic leaves a NaN as
        # it was, a second run without any makes sure that nothing was written, here or nearby.
        if wrong.slot in run.unchanged and case.category != "size":
            again = rerun(case.poison._replace(fresh=0x3C, margin=0x3C))
            strays = [symptom.kind for symptom in again.stray_writes] if again else []
            if again and wrong.slot in again.unchanged and "out-of-bounds" not in strays:
                return wrong._replace(kind="lost-write", message=f"{name} is never written")
        for memory, (kind, message) in DEPENDENCES.items():
            other = case.poison._replace(**{memory: 0})
            # Twice each way, or a race would pass for a dependence.
            if all(not repeats(other) and repeats(case.poison) for _ in range(2)):
                return wrong._replace(kind=kind, message=f"{name} {message}")
        return wrong._replace(message=f"{name} differs from the reference's")


def refused(error: Exception) -> Result:
    """An exception is a clean refusal, unless it reports a fault or a limit of the simulator."""
    message = (str(error).strip() or repr(error)).splitlines()[0]
    if "too large to simulate" in message:
        return Result("skipped", message=message)
    if isinstance(error, MemoryError) or "bad_alloc" in message or "can't allocate" in message:
        return Result("failed", [Symptom("crash", "ran out of memory")])
    if isinstance(error, torch.AcceleratorError) and "configuration" not in message:
        print(message, flush=True)
        os.abort()  # the GPU is of no further use to this process
    if not isinstance(error, RuntimeError | ValueError | TypeError | IndexError):
        message = f"{type(error).__name__}: {message}"
    return Result("refused", message=message)


def _has_wrong_dtype(case: Case, got: Any, expected: Any, values: list[Any]) -> bool:
    if not isinstance(got, Tensor) or not isinstance(expected, Tensor) or case.target is not None:
        return False
    if not is_float(got) or not is_float(expected):
        return is_float(got) != is_float(expected)  # any integer type will do for an index
    wider = bool(case.dtype) and got.itemsize > expected.itemsize
    return not wider and got.dtype not in [x.dtype for x in (expected, *values) if is_float(x)]
