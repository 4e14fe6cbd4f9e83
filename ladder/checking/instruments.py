"""Runs cases again in the traced build and under AddressSanitizer, to see what a result hides."""

import ctypes
import functools
import re
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from ladder import isolation, tracing
from ladder.checking import probe
from ladder.checking.cases import Case, Subject
from ladder.checking.comparison import leaves
from ladder.checking.examples import is_dense
from ladder.checking.execution import device_slots, use_threads
from ladder.checking.sweep import PRELOAD
from ladder.compiler import Place, Recipe, Variant, compile_recipe, toolchain
from ladder.tracing import Fault, Recording

# The instruments are slower than the plain build by about this much.
SLOWDOWN = 10
SHADOW = 2**31  # bytes for their own records
ENDLESS_SECONDS = 0.5
MOST_PRINTED = 4000
ASAN_OPTIONS = (
    "detect_leaks=0:symbolize=0:handle_abort=1:handle_sigill=1:alloc_dealloc_mismatch=0:"
    "detect_odr_violation=0:new_delete_type_mismatch=0:malloc_context_size=12:redzone=128:"
    "quarantine_size_mb=32:allocator_may_return_null=1"
)
# What the sanitizers print, the kind that it is, and how to say it.
ASAN_KINDS = (
    (r"misaligned address \S+ for type '(.*?)'", "misaligned", "accesses a {} that is not aligned"),
    (r"heap-use-after-free()", "use-after-free", "uses memory that had been freed"),
    (r"stack-use-after-\w+()", "use-after-free", "uses a local variable that no longer exists"),
    (r"heap-buffer-\w+()", "out-of-bounds", "goes outside a tensor or another allocation"),
    (r"(stack|global)-buffer-\w+", "out-of-bounds", "goes outside a {} array"),
    # From g++ 15 on, the standard library checks indices itself, and aborts before ASan sees them.
    (r"Assertion '__\w+ < .*size.*' failed()", "out-of-bounds", "indexes a container past its end"),
    (r"AddressSanitizer: ([\w-]+)", "crash", "crashes ({})"),
)


@dataclass
class Observations:
    recordings: dict[Case, Recording] = field(default_factory=dict)
    faults: dict[Case, list[Fault]] = field(default_factory=dict)
    problem: str = ""  # why some cases were not run
    crashed: bool = False  # and nothing said why


@functools.cache
def asan_variant() -> Variant | None:
    """None unless the compiler is g++ on Linux, with its sanitizer libraries."""
    libraries = [toolchain.library_file(f"lib{name}.so") for name in ("asan", "stdc++", "ubsan")]
    if sys.platform != "linux" or toolchain.is_clang() or not all(libraries):
        return None
    sanitize = "-fsanitize=address,alignment"
    environment = {
        # libstdc++ too, or ASan cannot find the function that throws an exception.
        "LD_PRELOAD": f"{libraries[0]} {libraries[1]}",
        "ASAN_OPTIONS": ASAN_OPTIONS,
        "UBSAN_OPTIONS": "print_stacktrace=1:symbolize=0",
    }
    # Without optimisation it compiles soonest, and every access keeps its line.
    flags = sanitize, "-fno-sanitize-recover=all", "-g1", "-O0"
    return Variant("asan", flags, (sanitize,), tuple(environment.items()))


@dataclass
class Instrument:
    subject: Subject
    recipes: list[Recipe]
    variant: Variant
    limits: isolation.Limits

    def _run(self, function: Any, *args: Any) -> isolation.Outcome:
        limits = isolation.Limits(self.limits.seconds * SLOWDOWN, self.limits.memory + SHADOW)
        try:
            return isolation.run(
                function, self.subject, *args, variant=self.variant, limits=limits, preload=PRELOAD
            )
        except isolation.KernelFailure as error:  # some systems do not let a sanitizer start
            return isolation.Outcome(limits, "raised", error=error)

    def place_in(self, stack: str) -> Place | None:
        """The innermost line of the learner's in a stack of "(library+0xoffset)"."""
        frames = re.findall(r"\((.+?)\+0x([0-9a-f]+)\)", stack)
        for recipe in self.recipes:
            binary = compile_recipe(recipe, self.variant)
            offsets = [
                int(offset, 16) for path, offset in frames if path.endswith(str(binary.path))
            ]
            if place := next(filter(None, binary.locate(offsets)), None):
                return place
        return None

    def trace(self, cases: Sequence[Case], always: Sequence[Case] = ()) -> Observations:
        """Record `cases` up to the first with a fault, and then those in `always`."""
        seen = Observations()
        for group in filter(None, [[*cases, *always], *([case] for case in always)]):
            if group[0] in seen.recordings:
                continue
            outcome = self._run(_record, group)
            seen.recordings |= dict(outcome.notes)
            if outcome.status != "returned":
                seen.problem = seen.problem or f"the traced build {outcome.describe()}"
                seen.crashed |= outcome.status == "crashed"
        seen.faults = {case: r.faults for case, r in seen.recordings.items() if r.faults}
        return seen

    def sanitize(self, cases: Sequence[Case], endless: Case | None = None) -> Observations:
        """Run `cases` up to the first with a fault. `endless` is stopped, to see where it is."""
        outcome = self._run(_call_each, cases, endless)
        if outcome.status == "returned":
            return Observations()
        for pattern, kind, message in ASAN_KINDS if outcome.notes else ():
            if found := re.search(pattern, outcome.output):
                stack = outcome.output[found.start() :]  # the access, then who freed the memory
                fault = Fault(kind, message.format(found[1]), self.place_in(stack))
                return Observations(faults={outcome.notes[-1]: [fault]})
        problem = f"the sanitized build {outcome.describe()}"
        return Observations(problem=problem, crashed=outcome.status == "crashed")

    def caller_of(self, operator: str, case: Case) -> Place | None:
        outcome = self._run(_stack_of, operator, case)
        return self.place_in(outcome.value or "")


def printed(subject: Subject, case: Case, limits: isolation.Limits) -> str:
    """What the plain build prints on this one case."""
    output = isolation.run(_call_each, subject, [case], None, limits=limits, preload=PRELOAD).output
    return output if len(output) < MOST_PRINTED else output[:MOST_PRINTED] + "\n…"


def _arguments(subject: Subject, case: Case) -> list[Any]:
    cuda = device_slots(subject.examples[case.example])
    return subject.arguments(case, subject.values(case) or [], case.poison, cuda)


def _record(subject: Subject, cases: Sequence[Case]) -> None:
    for case in cases:
        use_threads(1)
        example, args = subject.examples[case.example], _arguments(subject, case)
        named = {example.names[slot]: args[slot] for slot in example.tensors}
        with tracing.record(named) as recording, suppress(Exception):
            result = subject.call(case, args, case.poison)  # noqa: F841 (alive, so no temporary)
        isolation.note((case, recording))
        if any(fault.kind != "default-stream" for fault in recording.faults):
            return


def _call_each(subject: Subject, cases: Sequence[Case], endless: Case | None) -> None:
    for case in cases:
        use_threads(case.threads)
        args = _arguments(subject, case)
        isolation.note(case)
        if case == endless:  # in C, since Python's handlers wait for the kernel to return
            libc = ctypes.CDLL(None)
            libc.signal(signal.SIGPROF, libc.abort)
            signal.setitimer(signal.ITIMER_PROF, ENDLESS_SECONDS)
        with suppress(Exception):
            for x in filter(is_dense, leaves(subject.call(case, args, case.poison))):
                if x.is_cpu:  # reading a result shows whether from_blob left it dangling
                    ctypes.string_at(x.untyped_storage().data_ptr(), x.untyped_storage().nbytes())


def _stack_of(subject: Subject, operator: str, case: Case) -> str:
    args = _arguments(subject, case)
    with probe.counted(subject.probe) as calls:
        subject.call(case, args, case.poison)
    return calls.stacks[operator]
