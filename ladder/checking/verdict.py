"""`ladder.check`: the passes in order, each doing no more than the verdict needs."""

import threading
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from ladder import activity, isolation
from ladder.checking import examples, probe, registration
from ladder.checking.cases import DERIVED, SIMPLE, Case, Subject
from ladder.checking.diagnosis import Diagnosis, Found, from_fault, telltale, with_input
from ladder.checking.instruments import Instrument, Observations, asan_variant, printed
from ladder.checking.large import with_large
from ladder.checking.report import Finding, Gap, Report
from ladder.checking.summary import advice, summarised
from ladder.checking.sweep import PRELOAD, SMALL, Failure, Sweep, sweep
from ladder.compiler import BuildError, Recipe, Variant, compile_recipe
from ladder.isolation import Limits
from ladder.tracing import traced_variant

SECONDS, MEMORY = 5.0, 2 * 2**30  # for one call on a small input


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
    size = max(examples.size_of(example.values) for example in subject.examples)
    slowest = max(example.seconds for example in subject.examples)
    memory = min(Limits().memory, MEMORY + 256 * size + int(slowest * 2**33))
    return Limits(round(SECONDS + 10 * slowest + size / 1e6), memory)


class _Check:
    def __init__(self, subject: Subject, limits: Limits) -> None:
        self.subject, self.limits = subject, limits
        self.sweep: Sweep = sweep(subject, limits)
        self.gaps: list[Gap] = []
        self.tracer: Instrument | None = None
        self.asan: Instrument | None = None
        backends = {recipe.backend for recipe in self.sweep.recipes}
        self.backend = next((name for name in ("gpu", "simulator") if name in backends), "cpu")

    def run(self, large: bool, on_first_verdict: Callable[[Report], object] | None) -> Report:
        subject, sweep = self.subject, self.sweep
        if on_first_verdict:
            early = Diagnosis(subject, sweep, Observations()).findings()
            on_first_verdict(self.report(early, complete=False))
        so_far = "It fails; finding the cause" if sweep.failures else "No wrong values so far"
        with activity.doing(so_far):
            seen = self.observe()
        found = Diagnosis(subject, sweep, seen).findings()
        found = {kind: self.simplified(*shown, seen) for kind, shown in found.items()}
        found |= registration.findings(subject, sweep, self.limits)
        report = self.report(found, complete=True)
        caller_of = self.tracer.caller_of if self.tracer else lambda *_: None
        report = replace(report, advice=advice(subject, sweep, seen, caller_of))
        if sweep.prints and not any(result.endless for result in sweep.results.values()):
            case = next((case for case, _ in found.values()), Case())
            report = replace(report, output=printed(subject, case, self.limits))
        return with_large(report, subject, large)

    def report(self, found: Found, complete: bool) -> Report:
        findings = [with_input(self.subject, n, *shown) for n, shown in enumerate(found.values())]
        report = Report(self.subject.name, self.backend, findings, not_tested=self.gaps)
        guilty = [case for case, _ in found.values()]
        return summarised(replace(report, complete=complete), self.subject, self.sweep, guilty)

    def observe(self) -> Observations:
        """Run the instruments that can still change the verdict, or name a line."""
        sweep, cuda = self.sweep, self.backend != "cpu"
        if not sweep.recipes:
            self.gaps.append(Gap("tools", "memory errors and races", "it calls no built code"))
            return Observations()
        failing = [failure.case for failure in sweep.failures if cuda or self.has_a_line(failure)]
        if not failing and not cuda and (sweep.failures or not sweep.planned("passed")):
            return Observations()
        cases = self.worth_repeating()
        suspects = [failure.case for failure in sweep.failures if self.needs_asan(failure)]
        endless = next((case for case in failing if sweep.results[case].endless), None)
        if not cuda and (suspects or not sweep.failures):
            self.asan = self.instrument(asan_variant(), "memory errors", "AddressSanitizer")
        if self.asan:  # compiles while the traced build does
            isolation.warm(self.asan.variant)
            threading.Thread(target=_compile, args=(sweep.recipes, self.asan.variant)).start()
        traces = "races and CUDA faults" if cuda else "races"
        self.tracer = self.instrument(traced_variant(), traces, "tracing")
        seen = Observations()
        if self.tracer:
            ending = [case for case in failing if case != endless]
            seen = self.tracer.trace(cases, list(dict.fromkeys([*ending, *map(telltale, ending)])))
            unseen = {why for recording in seen.recordings.values() for why in recording.unseen}
            self.gaps += [Gap("tools", "races", why) for why in sorted(unseen)]
        passes = {traces: seen}
        explained = all(case in seen.faults for case in suspects) if suspects else seen.faults
        if self.asan and not explained:
            threaded = [case for case in sweep.planned("passed") if case.threads == 3][:1]
            passes["memory errors"] = self.asan.sanitize(suspects or cases + threaded, endless)
            seen.faults = passes["memory errors"].faults | seen.faults
        for finds, each in passes.items():
            if each.problem and not sweep.failures and not seen.faults:
                # A crash that nothing explains may be the kernel's, so it is not called passed.
                self.gaps.append(Gap("kernel" if each.crashed else "tools", finds, each.problem))
        return seen

    def simplified(self, case: Case, finding: Finding, seen: Observations) -> tuple[Case, Finding]:
        """A fault that no result showed has not been shrunk yet; only its instrument can do it."""
        if self.sweep.results[case].status == "failed" or case not in seen.faults:
            return case, finding
        shorter = [
            replace(case, lengths=other.lengths)
            for other, result in reversed(self.sweep.planned("passed").items())
            if (other.example, other.category) == (case.example, "size")
            and result.size < self.sweep.results[case].size
        ]
        tries = [replace(c, simple=simple) for simple in SIMPLE for c in (*shorter, case)]
        tries = [c for c in tries if self.subject.values(c) and c.layout != "as given"]
        again = Observations()
        if self.tracer and case in seen.recordings and seen.recordings[case].faults:
            again = self.tracer.trace(tries)
        elif self.asan:
            again = self.asan.sanitize(tries)
        for other, faults in again.faults.items():
            for fault in faults:
                if (fault.kind, fault.place) == (finding.kind, finding.place):
                    return other, from_fault(fault)
        return case, finding

    def instrument(self, variant: Variant | None, finds: str, tool: str) -> Instrument | None:
        if variant is None:
            self.gaps.append(Gap("tools", finds, f"{tool} needs g++ on Linux, with its sanitizers"))
            return None
        return Instrument(self.subject, self.sweep.recipes, variant, self.limits)

    def has_a_line(self, failure: Failure) -> bool:
        result = self.sweep.results[failure.case]
        is_stub = result.blank and not result.operators.keys() - {"aten::zeros", "aten::zeros_like"}
        is_stub = is_stub and failure.cause != "threads"  # a race can lose everything
        kind = result.symptoms[0].kind
        return kind != "wrong-shape" and not is_stub and not (result.endless and kind == "crash")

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
        seconds = {case: result.kernel_seconds for case, result in results.items()}
        kept = {*plain[:1], *self.sweep.bases}
        kept |= {case for case in plain if results[case].size <= SMALL and seconds[case] < 0.25}
        kept |= {case for case in plain if case.category == "example" and seconds[case] < 0.05}
        kept |= set([case for case in plain if results[case].size and seconds[case] < 0.01][-1:])
        if any(case.category == "example" and case not in kept for case in plain):
            self.gaps.append(Gap("tools", "the example under instruments", "it is too slow"))
        derived = [case for case in results if case.category in DERIVED and case not in kept]
        derived = [case for case in derived if seconds[case] < 0.25]
        return [case for case in plain if case in kept] + ([] if self.sweep.failures else derived)


def _compile(recipes: list[Recipe], variant: Variant) -> None:
    with suppress(BuildError):  # the child that needs it meets the same error, and reports it
        for recipe in recipes:
            compile_recipe(recipe, variant)
