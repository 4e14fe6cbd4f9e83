"""What the compiler makes of a loop: whether it vectorised it, what it said, and the assembly."""

import re
import subprocess
from dataclasses import dataclass

from ladder.compiler import BuildError, toolchain
from ladder.display import style

GCC_REPORT = ("-fopt-info-vec-optimized-missed",)
CLANG_REPORT = ("-Rpass=loop-vectorize", "-Rpass-analysis=loop-vectorize")
# Arithmetic on every lane of a float vector, as x86 and Arm spell it.
PACKED = re.compile(r"(add|sub|mul|min|max|cmp)\w*ps\b|^f\w+ +v\d+\.4s")


@dataclass(frozen=True, repr=False)
class Loop:
    vectorised: bool
    remarks: list[str]
    instructions: list[str]

    def __repr__(self) -> str:
        return "[The compiler's remarks, and the inner loop's assembly]"

    def _repr_html_(self) -> str:
        verdict = "<b>Vectorised</b>" if self.vectorised else "<b>Not vectorised</b>"
        remarks = "".join(f"<br>{style.muted(remark)}" for remark in self.remarks)
        colour = style.GREEN if self.vectorised else style.ORANGE
        return style.panel(verdict + remarks + style.pre("\n".join(self.instructions)), colour)


def inspect_loop(code: str, *flags: str) -> Loop:
    """Compile one function of plain C++ with the course's flags and any others, for reading."""
    report = CLANG_REPORT if toolchain.is_clang() else GCC_REPORT
    # Unrolled copies of the body would only make the listing longer.
    options = *toolchain.COMMON_FLAGS, toolchain.NATIVE, "-fno-unroll-loops", *report, *flags
    command = toolchain.compiler(), *options, "-S", "-o", "-", "-xc++", "-"
    done = subprocess.run(command, input=code, capture_output=True, text=True)
    if done.returncode:
        raise BuildError(done.stderr)
    remarks = re.findall(r"(?:optimized|missed|remark): +(.+?)(?: \[-R.*)?$", done.stderr, re.M)
    vectorised = any(re.match("loop vectorized|vectorized loop", remark) for remark in remarks)
    loop = max(_loops(done.stdout), key=lambda lines: sum(map(_is_packed, lines)), default=[])
    return Loop(vectorised, list(dict.fromkeys(remarks)), loop)


def _is_packed(line: str) -> bool:
    return bool(PACKED.search(line.strip()))


def _loops(assembly: str) -> list[list[str]]:
    """Each run of lines from a label to the first jump back to it, shortest first."""
    lines = [re.sub(r"\s+(# |// ).*", "", line).expandtabs(4) for line in assembly.splitlines()]
    lines = [line for line in lines if re.match(r"\s+[a-z]|\S+:$", line)]
    loops = []
    for first, label in enumerate(lines):
        jumps = (n for n in range(first, len(lines)) if lines[n].split()[-1] + ":" == label)
        if last := next(jumps, None):
            loops.append(lines[first : last + 1])
    return sorted(loops, key=len)
