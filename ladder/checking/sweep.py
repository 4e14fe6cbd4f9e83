"""Chooses the cases, runs them in the plain build, and shrinks the ones that fail."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import torch

from ladder import isolation
from ladder.checking.cases import DERIVED, SIMPLE, Case, Subject
from ladder.checking.examples import size_of
from ladder.checking.execution import Symptom, use_threads
from ladder.checking.layouts import LAYOUTS
from ladder.checking.trial import Result, Trials
from ladder.compiler import Recipe

FLOATS = torch.float32, torch.float64, torch.float16, torch.bfloat16
SHORT = 7, 3, 2, 1
LONG = 67, 1031, 4099, 16411  # primes: past a warp, past a block, and on in steps of four
LONGEST = 2**17  # elements: several times the size at which torch starts to use threads
SMALL = 4096  # elements: layouts and dtypes are tried on an input of about this size at most
MOST_TARGETS = 8
# Misreading a layout or a dtype gives these symptoms by turns, as the sizes change.
INTERCHANGEABLE = {"wrong-values", "stray-read", "crash"}
PRELOAD = ("ladder.checking.verdict",)


class Failure(NamedTuple):
    case: Case
    cause: str  # the category of the change that made it fail


@dataclass
class Sweep:
    results: dict[Case, Result] = field(default_factory=dict)  # in the order that they ran
    shrinking: set[Case] = field(default_factory=set)  # no part of what was passed or refused
    failures: list[Failure] = field(default_factory=list)
    bases: list[Case] = field(default_factory=list)
    recipes: list[Recipe] = field(default_factory=list)
    prints: bool = False

    def planned(self, *statuses: str) -> dict[Case, Result]:
        wanted = {c: result for c, result in self.results.items() if result.status in statuses}
        return {case: result for case, result in wanted.items() if case not in self.shrinking}


def sweep(subject: Subject, limits: isolation.Limits) -> Sweep:
    """Whenever a child dies, the next one replays the search from the results so far."""
    known: dict[Case, Result] = {}
    recipes: dict[Recipe, None] = {}
    prints = False
    while True:
        outcome = isolation.run(_search, subject, known, limits=limits, preload=PRELOAD)
        recipes |= dict.fromkeys(outcome.recipes)
        prints |= bool(outcome.output)
        if outcome.status in ("returned", "raised") or not outcome.notes:
            return replace(outcome.unwrap(), recipes=list(recipes), prints=prints)
        for _, _, finished in outcome.notes:
            known |= finished
        who, case, _ = outcome.notes[-1]
        if who == "kernel":
            kind = "timeout" if outcome.status == "timeout" else "crash"
            symptoms = [Symptom(kind, f"the kernel {outcome.describe()}")]
            known[case] = Result("failed", symptoms, endless=outcome.status != "crashed")
        elif outcome.status != "crashed" or not any(note[2] for note in outcome.notes):
            # A crash just after other cases may be their doing, so then it gets another try.
            known[case] = Result("skipped", message=f"the reference {outcome.describe()}")


def _search(subject: Subject, known: dict[Case, Result]) -> Sweep:
    use_threads(1)
    unsent: dict[Case, Result] = {}
    current = Case()

    def announce(who: str) -> None:
        isolation.note((who, current, unsent))
        unsent.clear()

    def result_of(case: Case) -> Result:
        nonlocal current
        if case not in known:
            current = case
            known[case] = unsent[case] = trials.run(case)
        return known[case]

    trials = Trials(subject, announce)
    return _Search(subject, result_of).run()


class _Search:
    def __init__(self, subject: Subject, result_of: Callable[[Case], Result]) -> None:
        self.subject, self.result_of, self.sweep = subject, result_of, Sweep()
        self.sizes = [size_of(example.values) for example in subject.examples]

    def trial(self, case: Case) -> Result:
        return self.sweep.results.setdefault(case, self.result_of(case))

    def aside(self, case: Case) -> Result:
        if case not in self.sweep.results:
            self.sweep.shrinking.add(case)
        return self.trial(case)

    def run(self) -> Sweep:
        """A failure on plain input would show everywhere else too, so it ends the search."""
        if self.fails(self.examples()) or (self.sweep.planned("refused") and not self.strided()):
            return self.sweep
        if self.fails(self.lengths()):
            return self.sweep
        self.sweep.bases = self.bases()
        strides_work = not self.fails(self.layouts())
        self.fails(self.dtypes())
        self.fails(self.gradients(strides_work))
        if not self.sweep.failures:
            self.fails(self.threads())
        return self.sweep

    def strided(self) -> bool:
        return any(example.geometry for example in self.subject.examples)

    def fails(self, cases: Iterator[Case]) -> bool:
        for case in cases:
            if (result := self.trial(case)).status == "failed":
                failure = Failure(case, case.category if result.endless else self.cause(case))
                self.sweep.failures.append(failure if result.endless else self.shrink(failure))
                return True
        return False

    def examples(self) -> Iterator[Case]:
        # A roomy input tells one mistake from another better than a tiny one.
        order = sorted(range(len(self.sizes)), key=lambda n: abs(self.sizes[n] - SMALL))
        return map(Case, order)

    def lengths(self) -> Iterator[Case]:
        for number, example in enumerate(self.subject.examples):
            for index, axis in enumerate(example.axes):
                old = axis.length
                for n in (*SHORT, 0):
                    if n != old:
                        yield Case(number, ((index, n),))
                row = size_of(example.values[slot] for slot in axis.dims) // old
                longest = LONGEST // row + 1 | 1
                ladder = [n for n in LONG if n < longest or (n < 2000 and n * row < 4 * LONGEST)]
                for n in sorted({*ladder, longest}):
                    if any(len(dims) > 1 for dims in axis.dims.values()) and n > LONG[0]:
                        break
                    yield (case := Case(number, ((index, n),)))
                    if self.trial(case).status != "passed" and old < n:  # perhaps blocks of rows
                        yield (case := Case(number, ((index, -(-n // old) * old),)))
                    if self.trial(case).seconds > (0.25 if n < 1000 else 0.03):
                        break

    def bases(self) -> list[Case]:
        """Small, but not trivial, inputs that passed: one for each form of call, a few at most."""
        chosen: dict[str, Case] = {}
        for case in self.examples():
            example = self.subject.examples[case.example]
            for index, axis in enumerate(example.axes):
                size = size_of(example.values[slot] for slot in axis.dims)
                n = max(3, SMALL * axis.length // size - 1 | 1)
                smaller = replace(case, lengths=(*case.lengths, (index, n)))
                if n < axis.length and size > SMALL and self.aside(smaller).status == "passed":
                    case = smaller
            if self.trial(case).status == "passed":
                tensors = [example.values[slot] for slot in example.tensors]
                form = [(x.dtype, x.shape.count(1), x.dim()) for x in tensors]
                chosen.setdefault(f"{form} {example.gradients}", case)
        return list(chosen.values())[:3]

    def layouts(self) -> Iterator[Case]:
        """One argument at a time, or refusing one would hide the misreading of another."""
        for layout in LAYOUTS:
            for base in self.sweep.bases:
                slots = self.subject.examples[base.example].tensors[:MOST_TARGETS]
                together = [None] * (layout == "transposed" and len(slots) > 1)
                for slot in (*slots, *together):
                    yield replace(base, layout=layout, target=slot)
        for number, example in enumerate(self.subject.examples):
            if example.geometry:
                yield Case(number, layout="as given")

    def dtypes(self) -> Iterator[Case]:
        for base in self.sweep.bases:
            example = self.subject.examples[base.example]
            for dtype in FLOATS if example.floats else ():
                if dtype != example.dtype:
                    yield replace(base, dtype=dtype)
            for slot in example.floats[:MOST_TARGETS] if len(example.floats) > 1 else ():
                yield replace(base, dtype=_another(example.values[slot].dtype), target=slot)

    def gradients(self, strides_work: bool) -> Iterator[Case]:
        for base in self.sweep.bases:
            if not self.subject.examples[base.example].gradients:
                continue
            for layout in "contiguous", "constant", "sliced", "transposed", "stepped":
                yield replace(base, gradient=layout)
            for layout in ("transposed", "stepped") if strides_work else ():
                yield replace(base, gradient="contiguous", layout=layout)
            for case in self.sweep.planned("passed"):
                short = case.category in ("size", "empty") and case.lengths[0][1] in (0, *SHORT)
                if short and case.example == base.example:
                    yield replace(case, gradient="contiguous")

    def threads(self) -> Iterator[Case]:
        passed = self.sweep.planned("passed")
        plain = [case for case in passed if case.category in ("example", "size")]
        largest = sorted(plain, key=lambda case: passed[case].size)[-1:]
        for threads in 2, 3:
            yield from (replace(case, threads=threads) for case in self.sweep.bases + largest)

    def cause(self, case: Case) -> str:
        """An example may have the very dtype that is misread; then another one works."""
        kinds = {symptom.kind for symptom in self.trial(case).symptoms}
        dtype = self.subject.examples[case.example].dtype
        if case.category != "example" or dtype is None:
            return case.category
        # Unless it overruns, what is wrong in float32 and right in float64 is just inaccurate.
        suspect = dtype != torch.float32 or kinds & {"stray-read", "out-of-bounds"}
        works = suspect and self.aside(replace(case, dtype=_another(dtype))).status == "passed"
        return "dtype" if works else "example"

    def shrink(self, failure: Failure) -> Failure:
        case = failure.case

        def kinds(case: Case) -> set[str]:
            return {symptom.kind for symptom in self.aside(case).symptoms}

        def shows(other: Case) -> bool:
            if failure.cause not in DERIVED:
                return kinds(other) == kinds(failure.case)
            if not kinds(other) or not kinds(other) ^ kinds(failure.case) <= INTERCHANGEABLE:
                return False
            # It must fail for the same reason, not because the input is now out of range.
            twin = replace(other, layout="contiguous", dtype=None, target=None, gradient=None)
            return twin == other or self.aside(twin).status == "passed"

        if case.layout == "as given":
            return failure
        examples = self.subject.examples
        for number in sorted(range(len(examples)), key=self.sizes.__getitem__):
            if case.lengths or number == case.example:
                break
            alike = examples[number].skeleton == examples[case.example].skeleton
            if alike and shows(other := replace(case, example=number)):
                case = other
                break
        for index, axis in enumerate(examples[case.example].axes):
            lengths = dict(case.lengths)
            for n in range(1, min(lengths.get(index, axis.length), 9)):
                if shows(other := replace(case, lengths=tuple((lengths | {index: n}).items()))):
                    case = other
                    break
        simpler = (replace(case, simple=simple) for simple in SIMPLE)
        return failure._replace(case=next(filter(shows, simpler), case))


def _another(dtype: torch.dtype) -> torch.dtype:
    return torch.float64 if dtype == torch.float32 else torch.float32
