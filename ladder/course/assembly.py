"""What the compiler makes of a loop: whether it vectorised it, what it said, and the assembly."""

import re
import subprocess
from dataclasses import dataclass

from ladder.compiler import BuildError, toolchain
from ladder.display import style

GCC_REPORT = ("-fopt-info-vec-optimized-missed-internals",)
CLANG_REPORT = ("-Rpass=loop-vectorize", "-Rpass-analysis=loop-vectorize")
SUCCESS = re.compile("loop vectorized|loop versioned|vectorized loop")
EXCUSE = re.compile("not vectoriz|possible alias")
# Arithmetic on every lane of a float vector, as x86 and Arm spell it.
PACKED = re.compile(r"(add|sub|mul|min|max|cmp)\w*ps\b|\bf\w+ +v\d+\.4s")


@dataclass(frozen=True, repr=False)
class Loop:
    vectorised: bool
    remarks: list[str]
    instructions: str

    def __repr__(self) -> str:
        return "[The compiler's remarks, and the inner loop's assembly]"

    def _repr_html_(self) -> str:
        verdict = "<b>Vectorised</b>" if self.vectorised else "<b>Not vectorised</b>"
        remarks = "".join(f"<br>{style.muted(remark)}" for remark in self.remarks)
        colour = style.GREEN if self.vectorised else style.ORANGE
        return style.panel(verdict + remarks + style.pre(self.instructions), colour)


def inspect_loop(code: str, *flags: str) -> Loop:
    """Compile one function of plain C++ with the course's flags and any others, for reading."""
    report = CLANG_REPORT if toolchain.is_clang() else GCC_REPORT
    # Unrolled copies of the body would only make the listing longer.
    options = *toolchain.COMMON_FLAGS, toolchain.NATIVE, "-fno-unroll-loops", *report, *flags
    command = toolchain.compiler(), *options, "-S", "-o", "-", "-xc++", "-"
    done = subprocess.run(command, input=code, capture_output=True, text=True)
    if done.returncode:
        raise BuildError(done.stderr)
    said = re.findall(r"(?:optimized|missed|remark): +(.+?)(?: \[-R.*)?$", done.stderr, re.M)
    successes = list(dict.fromkeys(filter(SUCCESS.match, said)))
    # g++ tries again at every width, and only its first excuse is the real one.
    remarks = successes or list(filter(EXCUSE.search, said))[:1]
    loop = max(_loops(done.stdout), key=lambda text: len(PACKED.findall(text)), default="")
    return Loop(bool(successes), remarks, loop)


def _loops(assembly: str) -> list[str]:
    """Each run of lines from a label to a jump back to it, with no other label between."""
    lines = [re.sub(r"\s+(# |// ).*", "", line).expandtabs(4) for line in assembly.splitlines()]
    code = "\n".join(line for line in lines if re.match(r"\s+[a-z]|\S+:$", line))
    loops = re.finditer(r"^(\S+):\n(?: .*\n)*? .* \1$", code, re.MULTILINE)
    return [loop[0] for loop in loops]
