"""`ladder.check`: the passes in order, each doing no more than the verdict needs."""

import threading
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import torch

from ladder import activity, isolation
from ladder.checking import examples, probe, registration
from ladder.checking.cases import Case, Subject
from ladder.checking.diagnosis import DERIVED, Diagnosis, telltale, with_input
from ladder.checking.instruments import Instrument, Observations, asan_variant, printed
from ladder.checking.large import TITLE, check_large
from ladder.checking.report import Finding, Gap, Report
from ladder.checking.summary import advice, summarised
from ladder.checking.sweep import PRELOAD, SMALL, Failure, Sweep, sweep
from ladder.compiler import BuildError, Recipe, Variant, compile_recipe
from ladder.isolation import Limits
from ladder.tracing import traced_variant

SECONDS = 5.0  # for one call on a small input


def check(
    function: Callable[..., Any],
    reference: Callable[..., Any],
    /,
    *example_args: Any,
    inputs: Callable[[], Iterable[Any]] | None = None,
    compare: Callable[..., Any] | None = None,
    large: bool = False,
    seed: int | None = None,
    limits: Limits | None = None,
    on_first_verdict: Callable[[Report], object] | None = None,
    kwargs: Mapping[str, Any] | None = None,
    **example_kwargs: Any,
) -> Report:
    """Compare `function` with `reference` on the example and on inputs derived from it.

    `inputs` is a generator function that yields more examples, as tuples, from torch's generator
    seeded with `seed`. `compare(got, expected, *args)` replaces the comparison of results. `large`
    adds an input of over 2³¹ elements. `on_first_verdict` gets a report before the sanitizers have
    run. Other keywords go to both functions, as do those in `kwargs`.
    """
    for name, argument in ("function", function), ("reference", reference):
        if not callable(argument):
            raise TypeError(f"The {name} must be callable, such as module.f; got {argument!r}.")
    if inputs is not None and not callable(inputs):
        raise TypeError("inputs= takes a generator function: pass it without calling it.")
    keywords = {**example_kwargs, **(kwargs or {})}
    given = [(example_args, keywords)] if example_args or (keywords and not inputs) else []
    if not given and not inputs:
        raise TypeError("check needs example arguments, or inputs=.")
    with activity.doing("Checking"):
        isolation.warm()
        library = probe.library()
        task = function, reference, given, inputs, keywords, seed or 0
        drawn = isolation.run(examples.gather, *task, limits=limits, preload=PRELOAD).unwrap()
        name = getattr(function, "__name__", "").split(".")[0]
        name = name if name.isidentifier() else "kernel"
        subject = Subject(name, function, reference, compare, drawn, library)
        return _Check(subject, limits or _default_limits(subject)).run(large, on_first_verdict)


def _default_limits(subject: Subject) -> Limits:
    """Short enough that an endless loop is named soon, and longer for a larger example."""
    slowest = max(10 * e.seconds + examples.size_of(e.values) / 1e6 for e in subject.examples)
    return Limits(seconds=round(SECONDS + slowest))


class _Check:
    def __init__(self, subject: Subject, limits: Limits) -> None:
        self.subject, self.limits = subject, limits
        self.sweep: Sweep = sweep(subject, limits)
        self.gaps: list[Gap] = []
        self.tracer: Instrument | None = None
        backends = {recipe.backend for recipe in self.sweep.recipes}
        self.backend = next((name for name in ("gpu", "simulator") if name in backends), "cpu")

    def run(self, large: bool, on_first_verdict: Callable[[Report], object] | None) -> Report:
        subject, sweep = self.subject, self.sweep
        if on_first_verdict:
            on_first_verdict(
                self.report(Diagnosis(subject, sweep, Observations()).findings(), False)
            )
        seen = self.observe()
        found = Diagnosis(subject, sweep, seen).findings()
        found |= self.registration() | ({} if found else self.gradcheck())
        report = self.report(found, complete=True)
        caller_of = self.tracer.caller_of if self.tracer else lambda *_: None
        report = replace(report, advice=advice(subject, sweep, seen, caller_of))
        if sweep.prints and "timeout" not in found:
            case = next((case for case, _ in found.values()), Case())
            report = replace(report, output=printed(subject, case, self.limits))
        return self.with_large(report, large)

    def report(self, found: dict[str, tuple[Case, Finding]], complete: bool) -> Report:
        findings = [finding for _, finding in found.values()]
        report = Report(self.subject.name, self.backend, findings, not_tested=self.gaps)
        guilty = [case for case, _ in found.values()]
        return summarised(replace(report, complete=complete), self.subject, self.sweep, guilty)

    def observe(self) -> Observations:
        """Run the instruments that can still change the verdict."""
        sweep, cuda = self.sweep, self.backend != "cpu"
        if not sweep.recipes:
            self.gaps.append(Gap("tools", "memory errors and races", "it calls no built code"))
            return Observations()
        failing = [failure.case for failure in sweep.failures if cuda or self.has_a_line(failure)]
        cases = self.worth_repeating()
        if not failing and not cuda and (sweep.failures or not sweep.planned("passed")):
            return Observations()
        suspects = [failure.case for failure in sweep.failures if self.needs_asan(failure)]
        asan = None
        if not cuda and (suspects or not sweep.failures):
            asan = self.instrument(asan_variant(), "overruns outside tensors", "AddressSanitizer")
        if asan:
            isolation.warm(asan.variant)
            threading.Thread(target=_compile, args=(sweep.recipes, asan.variant)).start()
        seen = Observations()
        self.tracer = self.instrument(
            traced_variant(), "races" + " and CUDA faults" * cuda, "tracing"
        )
        endless = [case for case in failing if sweep.results[case].symptoms[0].kind == "timeout"]
        if self.tracer:
            ending = [case for case in failing if case not in endless]
            seen = self.tracer.trace(cases, list(dict.fromkeys([*ending, *map(telltale, ending)])))
            unseen = {why for recording in seen.recordings.values() for why in recording.unseen}
            self.gaps += [
                Gap("tools", "races", why) for why in sorted({*unseen, seen.problem}) if why
            ]
        if asan and not (seen.faults and all(case in seen.faults for case in suspects)):
            threaded = [case for case in sweep.planned("passed") if case.threads == 3][:1]
            sanitized = asan.sanitize(suspects or cases + threaded, next(iter(endless), None))
            seen.faults = sanitized.faults | seen.faults
            self.gaps += [Gap("tools", "overruns", sanitized.problem)] * bool(sanitized.problem)
        return seen

    def instrument(self, variant: Variant | None, finds: str, tool: str) -> Instrument | None:
        if variant is None:
            self.gaps.append(Gap("tools", finds, f"{tool} needs g++ on Linux, with its sanitizers"))
        return variant and Instrument(self.subject, self.sweep.recipes, variant, self.limits)

    def has_a_line(self, failure: Failure) -> bool:
        result = self.sweep.results[failure.case]
        is_stub = result.blank and not result.operators.keys() - {"aten::zeros", "aten::zeros_like"}
        return result.symptoms[0].kind != "wrong-shape" and not is_stub

    def needs_asan(self, failure: Failure) -> bool:
        """Tracing sees tensors. Only ASan sees a crash's line, local arrays and std::vector."""
        kinds = {symptom.kind for symptom in self.sweep.results[failure.case].symptoms}
        unexplained = "wrong-values" in kinds and failure.cause not in DERIVED
        return self.has_a_line(failure) and (unexplained or bool(kinds & {"crash", "timeout"}))

    def worth_repeating(self) -> list[Case]:
        """Plain cases from the smallest up, so that the first fault is the simplest; then, if
        nothing has failed, the derived ones. Of the long ones, only the longest that is quick."""
        results = self.sweep.planned("passed", "refused")
        results |= {case: self.sweep.results[case] for case in self.sweep.bases}
        plain = [case for case in results if case.category in ("example", "size", "empty")]
        plain.sort(key=lambda case: (case.category == "empty", results[case].size))
        quick = [c for c in plain if results[c].kernel_seconds < (0.01 if c.lengths else 0.05)]
        small = [case for case in plain if results[case].size <= SMALL or not case.lengths]
        kept = {*plain[:1], *self.sweep.bases, *(c for c in quick if c in small)}
        kept |= {c for c in plain if results[c].size <= 256}
        kept |= set(sorted(quick, key=lambda case: results[case].size)[-1:])
        if any(case.category == "example" and case not in kept for case in plain):
            self.gaps.append(Gap("tools", "the example under instruments", "it is too slow"))
        derived = [case for case in results if case.category in DERIVED and case not in kept]
        derived = [case for case in derived if results[case].kernel_seconds < 0.25]
        return [case for case in plain if case in kept] + ([] if self.sweep.failures else derived)

    def registration(self) -> dict[str, tuple[Case, Finding]]:
        passed = self.sweep.planned("passed")
        strided = [case for case in passed if case.layout == "transposed" and not case.gradient]
        cases = self.sweep.bases + strided[:8] + [c for c in passed if c.category == "dtype"][:1]
        if not (failure := cases and registration.failure(self.subject, cases, self.limits)):
            return {}
        case, symptom = failure
        finding = Finding(symptom.kind, symptom.message, evidence=symptom.evidence)
        return {finding.kind: (case, with_input(self.subject, case, finding))}

    def gradcheck(self) -> dict[str, tuple[Case, Finding]]:
        """Where the reference has no gradient to compare with."""
        for base in self.sweep.bases[:1]:
            dense = self.sweep.results.get(replace(base, gradient="contiguous"))
            if dense and dense.status == "skipped":
                case = replace(base, dtype=torch.float64)
                outcome = isolation.run(registration.gradcheck, self.subject, case, preload=PRELOAD)
                if outcome.value is False:
                    finding = Finding("wrong-gradient", "differs from finite differences")
                    return {finding.kind: (case, with_input(self.subject, case, finding))}
        return {}

    def with_large(self, report: Report, wanted: bool) -> Report:
        outcome: Finding | Gap | None = Gap("large", TITLE, "pass large=True")
        if wanted and self.backend == "simulator":
            outcome = Gap("large", TITLE, "too many to simulate")
        elif wanted:
            outcome = check_large(self.subject) if report.ok else Gap("large", TITLE)
        if isinstance(outcome, Finding):
            report.findings.append(outcome)
        elif outcome is None:
            report.passed.append(TITLE)
        elif outcome.category == "refused":
            report.refused.append(replace(outcome, category="large"))
        else:
            report.not_tested.append(outcome)
        return report


def _compile(recipes: list[Recipe], variant: Variant) -> None:
    with suppress(BuildError):  # the child that needs it meets the same error, and reports it
        for recipe in recipes:
            compile_recipe(recipe, variant)
