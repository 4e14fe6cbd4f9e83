"""What a check found, as plain data."""

import textwrap
from dataclasses import dataclass, field, replace
from typing import Any

from ladder.compiler import Place

BACKENDS = {"cpu": "the CPU", "simulator": "the CUDA simulator", "gpu": "the GPU"}

WHAT_TO_TRY = {
    "ignores-strides": "data_ptr() gives the view's first element, and the rest need not follow "
    "it. Index inputs and outputs with stride(), or use an accessor.",
    "use-after-free": "A temporary dies at the semicolon, and a variable at its closing brace. "
    "Keep the tensor in a variable that lives as long as you use its pointer.",
    "lost-write": "If the result was computed, it went into another tensor: a copy, or one bound "
    "with =. Write through the argument's own strides, or with an _out operator or copy_().",
    "out-of-bounds": "Check the first and last iterations: < against <=, and leftover elements.",
    "unwritten-output": "empty() holds whatever was there before. Write every element before "
    "reading it, or start from zeros().",
    "modified-input": "The caller still needs that tensor. Use a clone() or a local for scratch.",
    "misaligned": "Contiguous does not mean aligned. Test the address and fall back to single "
    "elements, or on a CPU use unaligned loads.",
    "wrong-dtype": "Use data_ptr<T>(), which checks the dtype, and AT_DISPATCH to serve several. "
    "Give outputs the reference's dtype, and accumulators one at least as wide.",
    "index-overflow": "Keep counts, indices and offsets in int64_t.",
    "data-race": "Give each thread its own elements or accumulator, or use an atomic.",
    "wrong-gradient": "Autograd hands a backward any strides, even 0: call contiguous() on the "
    "gradient, or use an accessor. If a dense gradient fails too, check the formula.",
    "bad-registration": "torch.compile trusts the schema and the fake. Mark written arguments "
    "Tensor(a!), and give the fake's output the real one's shape, dtype and strides.",
    "wrong-values": "Work this input by hand, and print what the kernel computes on the way.",
    "wrong-shape": "Compare the sizes that you allocate with the reference's, on this input.",
    "crash": "Look for a null or uninitialised pointer, a division by zero, or an allocation "
    "that never stops.",
    "timeout": "Check that every loop advances. Only slow? ladder.check takes limits=.",
    "host-pointer": "A kernel can read only device memory and its own arguments. Pass a packed "
    "accessor, or a pointer into a tensor.",
    "barrier-divergence": "Move __syncthreads() out of the branch, so that the whole block "
    "reaches the same one.",
    "uninitialised-read": "Shared memory starts as garbage. Write every element that will be "
    "read, in the last block too, then __syncthreads().",
    "bad-launch": "Return early for an empty tensor; keep a block to 1,024 threads and 48 KiB "
    "of shared memory.",
    "default-stream": "Launch with <<<blocks, threads, 0, c10::cuda::getCurrentCUDAStream()>>>.",
    "single-threaded": "Use at::parallel_for with a grain worth about 32,768 elements of work, "
    "and compile with -fopenmp.",
    "per-element-dispatch": "Each call goes through the dispatcher. In Python, vectorise. In "
    "C++, take a pointer or an accessor once, outside the loop.",
    "same-value-writes": "Harmless while the values agree, but one thread would do.",
    "uncoalesced": "Let threadIdx.x walk the dimension whose stride is 1.",
    "bank-conflicts": "Pad each row of the shared array by one element, or walk along rows.",
}
WHAT_TO_TRY_IN_CUDA = WHAT_TO_TRY | {
    "out-of-bounds": "Check the guard in the last block, and the size of each shared array.",
    "data-race": "Give each thread its own elements, or use an atomic. Put __syncthreads() "
    "between filling and reading shared memory, and before refilling it.",
}
NO_BACKWARD = (
    "Autograd cannot see arithmetic on raw memory. Write the backward, and connect it with "
    "torch.library.register_autograd."
)


@dataclass(frozen=True)
class Finding:
    """One mistake, or one piece of advice."""

    kind: str
    message: str
    place: Place | None = None
    example: str = ""  # Python that builds the smallest input that shows it
    evidence: str = ""  # expected against got
    inputs: dict[str, Any] = field(default_factory=dict, repr=False, compare=False)  # that input
    other: Place | None = None  # a race's second access
    remedy: str = ""  # where the usual one for its kind would mislead

    @property
    def line(self) -> int | None:
        return self.place.line if self.place else None

    @property
    def hint(self) -> str:
        in_cuda = self.place and self.place.file.endswith((".cu", ".cuh"))
        return self.remedy or (WHAT_TO_TRY_IN_CUDA if in_cuda else WHAT_TO_TRY).get(self.kind, "")

    @property
    def quoted(self) -> str:
        places = dict.fromkeys(filter(None, (self.place, self.other)))
        return "\n".join(f"line {place.line}:  {place.code.strip()}" for place in places)

    def text(self, mark: str = "✗") -> str:
        shown = "\n".join(filter(None, [self.example, self.evidence]))
        parts = [
            f"{mark} {self.kind}: {self.message}",
            textwrap.indent(shown, "    "),
            textwrap.indent(f"{self.quoted}\n{textwrap.fill(self.hint, 96)}".strip(), "  "),
        ]
        return ("\n\n" if shown else "\n").join(filter(None, parts))

    __str__ = text


@dataclass(frozen=True)
class Gap:
    """Something that the kernel refused, or that was not tested."""

    category: str  # short and stable: "layout", "dtype", "empty", "example", "large", ...
    what: str  # "float64", "transposed"
    message: str = ""  # the kernel's own words, or why it was not tested

    def __str__(self) -> str:
        return f"{self.what} ({self.message})" if self.message else self.what


@dataclass(frozen=True, repr=False)
class Report:
    """The verdict of `ladder.check`. Passed, refused, failed and not tested stay apart."""

    name: str
    backend: str = "cpu"
    findings: list[Finding] = field(default_factory=list)
    advice: list[Finding] = field(default_factory=list)
    passed: list[str] = field(default_factory=list)
    refused: list[Gap] = field(default_factory=list)
    not_tested: list[Gap] = field(default_factory=list)
    operators: dict[str, int] = field(default_factory=dict)  # {"aten::empty": 1}, in one call
    output: str = ""  # what the kernel printed, on the failing input or else the first
    complete: bool = True  # False in the first verdict, which comes before the sanitizers

    @property
    def verdict(self) -> str:
        if self.findings:
            return "failed"
        if any(gap.category == "example" for gap in self.refused):
            return "refused"
        if any(gap.category == "kernel" for gap in self.not_tested):
            return "not tested"
        return "passed" if self.complete else "pending"

    @property
    def ok(self) -> bool:
        return self.verdict == "passed"

    def __bool__(self) -> bool:
        return self.ok  # so that `assert check(...)` can fail

    @property
    def headline(self) -> str:
        return {
            "failed": f"✗ {self.name} failed",
            "refused": f"✗ {self.name} refused its own example",
            "not tested": f"? {self.name} was not tested",
            "pending": f"… {self.name} has no wrong values so far; the sanitizers are running",
            "passed": f"✓ {self.name} passed",
        }[self.verdict]

    @property
    def coverage(self) -> dict[str, str]:
        """The last lines of a report. Gaps of one sort share a reason."""
        lines = {"passed": ", ".join(self.passed)}
        for title, gaps in ("refused", self.refused), ("not tested", self.not_tested):
            groups: dict[str, list[Gap]] = {}
            for gap in gaps:
                groups.setdefault(gap.category if title == "refused" else gap.message, []).append(
                    gap
                )
            merged = (replace(g[0], what=", ".join(x.what for x in g)) for g in groups.values())
            lines[title] = "; ".join(map(str, merged))
        lines["ran on"] = BACKENDS[self.backend]
        return {title: line for title, line in lines.items() if line}

    def __str__(self) -> str:
        blocks = [finding.text() for finding in self.findings] or [self.headline]
        blocks += [advice.text("advice,") for advice in self.advice]
        if self.output:
            blocks.append("  it printed:\n" + textwrap.indent(self.output.rstrip(), "    "))
        blocks.append("\n".join(f"  {title}: {line}" for title, line in self.coverage.items()))
        return "\n\n".join(blocks)

    __repr__ = __str__
