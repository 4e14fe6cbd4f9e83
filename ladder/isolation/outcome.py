"""How far a child may go, and how it ended."""

from dataclasses import dataclass, field
from signal import Signals
from typing import Any

import psutil

from ladder.compiler import Recipe


@dataclass(frozen=True)
class Limits:
    seconds: float = 30.0  # of running without a `note`; compiling does not count
    memory: int = min(8 * 2**30, psutil.virtual_memory().total // 2)  # resident bytes


class KernelFailure(RuntimeError):
    """Isolated code crashed or went past a limit."""


@dataclass
class Outcome:
    limits: Limits
    status: str = "crashed"  # or "returned", "raised", "timeout", "memory"
    value: Any = None
    error: BaseException | None = None
    signal: int | None = None
    output: str = ""
    notes: list[Any] = field(default_factory=list)
    recipes: list[Recipe] = field(default_factory=list)

    def describe(self) -> str:
        return {
            "returned": "returned",
            "raised": f"raised {type(self.error).__name__}: {self.error}",
            "timeout": f"was still running after {self.limits.seconds:g} s",
            "memory": f"used more than {self.limits.memory / 2**30:.1f} GiB of memory",
            "crashed": f"crashed ({Signals(self.signal).name})" if self.signal else "exited",
        }[self.status]

    def unwrap(self) -> Any:
        if self.status == "returned":
            return self.value
        if self.error:
            raise self.error
        raise KernelFailure(f"The code {self.describe()}. {self.output[-1000:]}".strip())
