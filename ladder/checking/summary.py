"""What was passed, refused and left untested, and the advice."""

from collections.abc import Callable, Collection
from dataclasses import replace

from ladder.checking.cases import DERIVED, Case, Subject
from ladder.checking.diagnosis import from_fault
from ladder.checking.instruments import Observations
from ladder.checking.report import Finding, Gap, Report
from ladder.checking.sweep import Sweep
from ladder.compiler import Place

WORTH_THREADS = 2**16  # elements
MANY_CALLS = 32


def summarised(report: Report, subject: Subject, sweep: Sweep, guilty: Collection[Case]) -> Report:
    """`guilty` are the cases that the findings came from."""
    refused: dict[str, Gap] = {}
    for case, result in sweep.planned("refused").items():
        if not any(other.category == case.category for other in guilty):
            category, what = _refusal(subject, sweep, case)
            refused.setdefault(what, Gap(category, what, result.message))
    failed = [failure.case for failure in sweep.failures]
    spoiled = {subject.label(case) for case in (*sweep.planned("failed"), *guilty)} | set(refused)
    passed = list(dict.fromkeys(map(subject.label, sweep.planned("passed"))))
    not_tested = {
        subject.label(case): Gap(case.category, subject.label(case), result.message)
        for case, result in sweep.planned("skipped").items()
        if result.message and subject.label(case) not in {*passed, *spoiled}
    }
    gaps = list(not_tested.values())
    if guilty and not sweep.bases:
        gaps.append(Gap("rest", "other inputs", "until this is mended"))
    elif any(c not in failed and c.category not in DERIVED for c in guilty):
        passed = []  # they have the same fault, which did not show in their results
    overruns = any(finding.kind == "out-of-bounds" for finding in report.findings)
    if overruns and not sweep.bases:
        passed = []  # a stray read need not show in the result, and the search ended early
    tried = sweep.planned("passed")
    if not tried and not guilty and not refused:
        gaps.append(Gap("kernel", "anything", "no case could be run"))
    elif tried and report.backend == "simulator" and not any(r.launches for r in tried.values()):
        gaps.append(Gap("kernel", "the CUDA code", "nothing was launched"))
        passed = []
    operators: dict[str, int] = {}
    for case in sorted(sweep.results, key=lambda case: case != Case()):  # the first example's count
        operators = sweep.results[case].operators | operators
    return replace(
        report,
        passed=[label for label in passed if label not in spoiled] if report.complete else [],
        refused=list(refused.values()),
        not_tested=gaps + report.not_tested,
        operators=operators,
    )


def _refusal(subject: Subject, sweep: Sweep, case: Case) -> tuple[str, str]:
    if case.category == "example" and replace(case, layout="as given") in sweep.planned("passed"):
        return "layout", "contiguous"
    dense = case.gradient == "contiguous" and replace(case, gradient=None) in sweep.bases
    if case.category == "example" or case.layout == "as given" or dense:
        return "example", "gradients" if dense else "the example"
    return case.category, subject.label(case)


def advice(
    subject: Subject,
    sweep: Sweep,
    seen: Observations,
    caller_of: Callable[[str, Case], Place | None],
) -> list[Finding]:
    plain = {c: r for c, r in sweep.planned("passed").items() if c.category in ("example", "size")}
    by_size = sorted(plain, key=lambda case: plain[case].size)
    found: dict[str, Finding] = {}

    def calls(case: Case) -> int:
        return max(plain[case].operators.values(), default=0)

    for case in by_size:
        result = plain[case]
        grows = calls(case) > 2 * calls(by_size[0]) or 4 * calls(case) > result.size
        if calls(case) >= max(MANY_CALLS, result.size / 2048) and grows:
            name = max(result.operators, key=result.operators.__getitem__)
            message = f"calls {name} {calls(case):,} times on {result.size:,} elements"
            found["dispatch"] = Finding("per-element-dispatch", message, caller_of(name, case))
            break
    traced = [case for case in by_size if case in seen.recordings]
    # The user's own shapes say most about how it will be used.
    for case in [case for case in traced if case.category == "example"][-3:] or traced[-1:]:
        for fault in seen.recordings[case].advice:
            found.setdefault(fault.kind, from_fault(fault))
    for case in traced[-1:]:
        recording, size = seen.recordings[case], plain[case].size
        meant_to = recording.regions or (case.category == "example" and recording.touches)
        threaded = (
            recording.launches or recording.unseen or any(r.parallel for r in recording.regions)
        )
        if size >= WORTH_THREADS and meant_to and not threaded:
            place = recording.regions[0].place if recording.regions else None
            message = f"uses one thread, even for {size:,} elements"
            found["threads"] = Finding("single-threaded", message, place)
    return list(found.values())
