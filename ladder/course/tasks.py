"""The ways of judging an answer. A task takes an Attempt, and may raise NotSolved."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import torch

import ladder
from ladder import timing
from ladder.course.attempt import Attempt, NotSolved

Task = Callable[[Attempt], None]
Arguments = tuple[Any, ...]
ANY = ("*",)

# Operators that make, view, move or read tensors, and so do none of an exercise's arithmetic.
HOUSEKEEPING = frozenset(
    """empty empty_like empty_strided new_empty new_empty_strided zeros zeros_like new_zeros ones
    ones_like full full_like new_full fill_ zero_ scalar_tensor resize_ set_ contiguous clone copy_
    to _to_copy item _local_scalar_dense is_nonzero select slice narrow as_strided view view_as
    _unsafe_view reshape _reshape_alias flatten t transpose permute expand squeeze unsqueeze unbind
    alias detach detach_ lift_fresh resolve_conj resolve_neg result_type""".split()  # noqa: SIM905
)


def between(low: int, high: int) -> int:
    """A fresh random size, both ends included."""
    return int(torch.randint(low, high + 1, ()))


@dataclass(frozen=True)
class Function:
    """The answer must pass `ladder.check` by its own work, and then clear any bar."""

    reference: Callable[..., Any]
    inputs: Callable[[], Iterable[Arguments]]
    compare: Callable[..., bool] | None = None
    may_refuse: Sequence[str] = ()  # categories of refusal, such as "dtype"
    allow: Sequence[str] = ()  # operators it may call besides housekeeping; or ANY
    forbid: Sequence[str] = ()
    heed: Sequence[str] = ()  # kinds of advice that fail this exercise
    bar: Task | None = None

    def __call__(self, attempt: Attempt) -> None:
        options = {"inputs": self.inputs, "compare": self.compare, "seed": attempt.seed}
        report = ladder.check(attempt.function(), self.reference, **options)
        # An exercise has no `large=True` to pass.
        gaps = [gap for gap in report.not_tested if gap.category != "large"]
        attempt.evidence.append(replace(report, not_tested=gaps))
        if report.findings:
            raise NotSolved(report.findings[0].kind, "")
        for gap in report.refused:
            if gap.category not in self.may_refuse:
                raise NotSolved("refused", f"It must accept {gap.what}, but says: {gap.message}")
        if not report.ok:
            raise NotSolved("not-tested", "The check could not be completed.")
        for name in (operator.removeprefix("aten::") for operator in report.operators):
            allowed = self.allow == ANY or name in HOUSEKEEPING or name in self.allow
            if name in self.forbid or not allowed:
                raise NotSolved(
                    "forbidden-call", f"It calls torch's `{name}`: do that part yourself."
                )
        for advice in report.advice:
            if advice.kind in self.heed:
                raise NotSolved(advice.kind, "The results are right. Now follow the advice below.")
        if self.bar:
            self.bar(attempt)


@dataclass(frozen=True)
class Speed:
    """A bar: at most `within` times the solution's time, in the same run."""

    arguments: Callable[[], Arguments]
    within: float = 2.0
    cores: int = 1  # that the comparison needs
    compare: Callable[..., bool] | None = None

    def __call__(self, attempt: Attempt) -> None:
        if min(timing.usable_cores(), torch.get_num_threads()) < self.cores:
            raise NotSolved("inconclusive", f"It is right, but timing it needs {self.cores} cores.")
        contenders = {"solution": attempt.solution.function(), "yours": attempt.function()}
        threads = 1 if self.cores == 1 else None  # one thread can be judged on a busy machine too
        try:
            race = ladder.race(contenders, *self.arguments(), threads=threads, compare=self.compare)
        except timing.Disagreement as disagreement:
            raise NotSolved("wrong-values", f"On the timed input: {disagreement}") from None
        except (RuntimeError, ValueError, TypeError, IndexError) as error:
            raise NotSolved("error", f"On the timed input: {error}") from None
        attempt.evidence.append(race)
        ratio = race.ratio("yours", "solution")
        result = f"It takes {ratio:.1f}× the solution's time, and the bar is {self.within:g}×."
        match race.within("yours", "solution", self.within):
            case None:
                raise NotSolved("inconclusive", f"{result} The machine is too noisy to be sure.")
            case False:
                raise NotSolved("too-slow", result)
        attempt.remark = result


@dataclass(frozen=True)
class Count:
    """A bar for CUDA, which is never timed on the simulator: a count from its trace."""

    arguments: Callable[[], Arguments]
    unit: str
    count: Callable[[Any], float]
    at_most: Callable[[Any], float]  # given the trace of the solution on the same arguments

    def __call__(self, attempt: Attempt) -> None:
        arguments = self.arguments()
        bar = self.at_most(ladder.trace(attempt.solution.function(), *arguments))
        try:
            trace = ladder.trace(attempt.function(), *arguments)
        except (RuntimeError, ValueError, TypeError, IndexError) as error:
            raise NotSolved("error", f"On the counted input: {error}") from None
        attempt.evidence.append(trace)
        attempt.remark = f"It needs {self.count(trace):,g} {self.unit}, and the bar is {bar:,g}."
        if self.count(trace) > bar:
            raise NotSolved("over-the-bar", attempt.remark)


@dataclass(frozen=True)
class Prediction:
    """The answer is a Python function of some sizes, which must give what `measure` finds."""

    inputs: Callable[[], Iterable[Arguments]]
    measure: Callable[..., float]
    unit: str
    tolerance: float = 0.0  # relative

    def __call__(self, attempt: Attempt) -> None:
        cases = list(self.inputs())
        guesses = attempt.run(lambda predict: [predict(*c) for c in cases], attempt.function())
        lines = []
        for case, guess in zip(cases, guesses, strict=True):
            call = f"`{attempt.exercise.name}({', '.join(map(repr, case))})`"
            if not hasattr(guess, "__float__") or math.prod(getattr(guess, "shape", ())) != 1:
                raise NotSolved("wrong-prediction", f"{call} must return a number, not {guess!r}.")
            found = self.measure(*case)
            lines.append(
                f"{call} predicts {float(guess):,.10g} {self.unit}; measured: {found:,.10g}."
            )
            if not math.isclose(float(guess), found, rel_tol=self.tolerance):
                raise NotSolved("wrong-prediction", lines[-1])
        attempt.remark = "\n".join(lines)
