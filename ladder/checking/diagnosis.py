"""From symptoms and faults to findings: the kind of each mistake, and its line."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from ladder.checking.cases import DERIVED, Case, Subject, dtype_name
from ladder.checking.execution import Symptom
from ladder.checking.instruments import Observations
from ladder.checking.layouts import PHRASES
from ladder.checking.listing import listing
from ladder.checking.report import NO_BACKWARD, Finding
from ladder.checking.sweep import Failure, Sweep
from ladder.compiler import Place
from ladder.tracing import Fault, Touch

# What any misuse of memory can look like from outside. A fault says which it was.
VAGUE = {"wrong-values", "unwritten-output", "stray-read", "out-of-bounds", "crash", "timeout"}
VAGUE |= {"use-after-free"}
RACE = {"data-race"}
# What misreading a layout, a dtype or a gradient leads to, and is the better name for.
MISREAD = {"wrong-values", "wrong-shape", "unwritten-output", "stray-read", "crash"}

Found = dict[str, tuple[Case, Finding]]  # by kind


def telltale(case: Case) -> Case:
    """Flat indexing stays inside a transposed tensor, but in a stepped one it meets the gaps."""
    return replace(case, layout="stepped") if case.layout != "contiguous" else case


class Diagnosis:
    def __init__(self, subject: Subject, sweep: Sweep, seen: Observations) -> None:
        self.subject, self.sweep, self.seen = subject, sweep, seen

    def findings(self) -> Found:
        """One of each kind, with the smallest case that shows it."""
        hidden = list(self._hidden())
        plain = {found.kind for case, found in hidden if case.category not in DERIVED}
        named = []
        for failure in self.sweep.failures:
            found = list(self._name(failure))
            kinds = {finding.kind for finding in found}
            vague = {symptom.kind for symptom in self.sweep.results[failure.case].symptoms} <= VAGUE
            # A fault on plain input explains a vague failure; a race on real threads spoils any.
            explains = plain - {"default-stream"} if failure.cause not in DERIVED else plain & RACE
            if not (vague and explains) or (kinds <= explains and failure.cause != "threads"):
                named += [(failure.case, finding) for finding in found]
        unique: Found = {}
        for case, finding in sorted(named + hidden, key=lambda x: x[1].kind == "default-stream"):
            unique.setdefault(finding.kind, (case, finding))
        return unique

    def _hidden(self) -> Iterator[tuple[Case, Finding]]:
        """What the instruments saw in cases that gave the right answer, or raised an error."""
        for case, result in self.sweep.results.items():
            faults = self.seen.faults.get(case, [])
            if result.status == "failed":
                faults = [fault for fault in faults if fault.kind == "default-stream"]
            strays = [touch for touch in self._touches(case) if touch.outside_view]
            if result.status == "refused" and case.category == "layout" and strays:
                # It read a gap, and then complained about what it found there.
                symptom = Symptom("stray-read", result.message)
                yield case, self._misread(Failure(case, "layout"), symptom, strays[0].place)
            elif result.status == "passed" and (writes := [t for t in strays if t.write]):
                message = f"writes to {writes[0].argument}'s storage, outside its view"
                yield case, Finding("out-of-bounds", message, writes[0].place)
            for fault in faults:
                if result.status == "refused" and case.category in DERIVED and _is_stray(fault):
                    symptom = Symptom("stray-read", fault.message)
                    yield case, self._misread(Failure(case, case.category), symptom, fault.place)
                else:
                    yield case, from_fault(fault)

    def _name(self, failure: Failure) -> Iterator[Finding]:
        case = failure.case
        symptoms = self.sweep.results[case].symptoms
        faults = [f for f in self.seen.faults.get(case, []) if f.kind != "default-stream"]
        place = faults[0].place if faults else None
        if failure.cause == "dtype":
            faults = [fault for fault in faults if fault.kind != "misaligned"]
        faults = [f for f in faults if not (_is_stray(f) and failure.cause in DERIVED)]
        faults = [fault for fault in faults if fault.kind != "crash"]
        evidence = next((symptom.evidence for symptom in symptoms if symptom.evidence), "")
        for fault in faults:
            yield from_fault(fault, "" if fault.kind == "data-race" else evidence)
        if faults and failure.cause != "gradient":
            symptoms = [symptom for symptom in symptoms if symptom.kind not in VAGUE]
        for symptom in sorted(symptoms, key=lambda symptom: symptom.kind != "use-after-free"):
            overran = symptom.kind == "out-of-bounds" and failure.cause != "layout"
            if failure.cause in DERIVED and (symptom.kind in MISREAD or overran):
                yield self._misread(failure, symptom, place)
            elif symptom.kind == "wrong-gradient":
                yield Finding(symptom.kind, symptom.message, remedy=NO_BACKWARD)
            elif symptom.kind != "wrong-values" or len(self.sweep.results[case].symptoms) == 1:
                kind = "out-of-bounds" if symptom.kind == "stray-read" else symptom.kind
                where = self._place(case, kind, symptom)
                where = (place or where) if symptom.kind in VAGUE else (where or place)
                yield Finding(kind, symptom.message, where, evidence=symptom.evidence or evidence)

    def _misread(self, failure: Failure, symptom: Symptom, place: Place | None) -> Finding:
        """The kernel is right until one thing changes, and that thing names the mistake."""
        case, example = failure.case, self.subject.examples[failure.case.example]
        who = "every argument" if case.target is None else example.names[case.target]
        if failure.cause == "dtype":
            kind, usual = "wrong-dtype", dtype_name(example.dtype)
            message = f"wrong on {usual}, but right on another dtype"
            if case.dtype:
                how = "on" if case.target is None else f"when only {who} is"
                message = f"right on {usual}, wrong {how} {dtype_name(case.dtype)}"
        elif case.layout != "contiguous":
            kind = "misaligned" if case.layout == "unaligned" else "ignores-strides"
            kind = "wrong-gradient" if case.gradient else kind
            message = f"right on contiguous input, wrong when {who} {PHRASES[case.layout]}"
        elif case.gradient != "contiguous":
            kind = "wrong-gradient"
            message = f"right on a dense gradient, wrong on one that {PHRASES[str(case.gradient)]}"
        else:
            kind, message = "wrong-gradient", symptom.message
        evidence = symptom.evidence or ("" if message == symptom.message else symptom.message)
        return Finding(kind, message, place or self._place(case, kind, symptom), "", evidence)

    def _touches(self, case: Case) -> list[Touch]:
        recording = self.seen.recordings.get(case)
        return recording.touches if recording else []

    def _place(self, case: Case, kind: str, symptom: Symptom) -> Place | None:
        """The line that a finding points at, when there was no fault to give one."""
        example, touches = self.subject.examples[case.example], self._touches(case)
        name = None if symptom.slot is None else example.names[symptom.slot]

        def lines(test: Callable[[Touch], object]) -> list[Place]:
            return list(dict.fromkeys(t.place for t in touches if t.place and test(t)))

        stores = lines(lambda t: t.write and t.argument == name and not t.temporary)[::-1]
        widths = self.sweep.results[case].widths
        if name is None and len(stores) > 1 and symptom.output < len(widths) > 1:
            width = widths[symptom.output]  # all that tells which line wrote which result
            fitting = lines(lambda t: t.write and t.place in stores and t.size == width)
            stores = fitting[::-1] if widths.count(width) == 1 else []
        if kind == "ignores-strides":
            touches = touches + self._touches(telltale(case))
        if kind == "wrong-dtype":
            values = self.subject.values(case) or []
            sizes = {example.names[slot]: values[slot].itemsize for slot in example.tensors}
            stores = lines(lambda t: t.size != sizes.get(str(t.argument), t.size)) + stores
        candidates = {
            "ignores-strides": lines(lambda t: t.outside_view) + stores,
            "out-of-bounds": lines(lambda t: t.outside_view and t.write),
            "misaligned": lines(lambda t: t.argument and t.lowest % t.size) + stores,
            "lost-write": lines(lambda t: t.write and t.temporary)[::-1],
            "modified-input": stores[::-1],
            **dict.fromkeys(("wrong-values", "wrong-dtype", "unwritten-output"), stores),
        }
        return next(iter(candidates.get(kind, [])), None)


def _is_stray(fault: Fault) -> bool:
    return fault.kind in ("out-of-bounds", "crash")


def from_fault(fault: Fault, evidence: str = "") -> Finding:
    return Finding(fault.kind, fault.message, fault.place, evidence=evidence, other=fault.other)


def with_input(subject: Subject, number: int, case: Case, finding: Finding) -> Finding:
    example = subject.examples[case.example]
    args = subject.arguments(case, subject.values(case) or [], case.poison, set())
    inputs = dict(zip(example.names, args, strict=True))
    return replace(finding, example=listing(subject, case, args, number), inputs=inputs)
