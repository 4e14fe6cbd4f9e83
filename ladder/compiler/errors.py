"""Turns pages of compiler output into the one message that matters, at the learner's line."""

import posixpath
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

# What to write instead, by what the compiler said and the line it said it about.
_ADVICE = {
    r"(\.|->)\s*data\s*<": "Tensor.data<T>() is spelled data_ptr<T>() today.",
    r"\bAT_CHECK\b": "AT_CHECK is spelled TORCH_CHECK today.",
    r"AT_DISPATCH\w*\(.*\.type\(\)|DeprecatedTypeProperties": (
        "Give a dispatch macro x.scalar_type(), not x.type()."
    ),
    r"\bTHC?\w*Tensor\w*|\bTHC?/THC?\.h": "The TH types and headers are gone: use at::Tensor.",
    r"'__(global|device)__'": (
        "This is CUDA: pass cuda=True to build, or start the cell with %%kernel --cuda."
    ),
    r"INVALID TYPE|unsupported (input|output) type": (
        "An operator takes and returns int64_t and double, not int and float."
    ),
    r"No space left on device": "The disk is full: free some space, or move LADDER_CACHE.",
}
_DIAGNOSTIC = re.compile(
    r"^(?:In file included from |\s+from |\s+inlined from .* at )?"
    r"(?P<file>[^:\n]+?)(?::(?P<line>\d+)(?::\d+)?|\((?P<nvcc_line>\d+)\))[:,]\s*"
    r"(?:(?:fatal |catastrophic )?(?P<severity>error|warning|note)(?: #[\w-]+)?: )?(?P<text>.*)"
)


@dataclass(frozen=True)
class Place:
    file: str
    line: int
    code: str

    def __str__(self) -> str:
        return f"{self.file}, line {self.line}:  {self.code}"


class BuildError(Exception):
    """Source that did not become a module. `log` holds everything the tools printed."""

    def __init__(self, message: str, place: Place | None = None, log: str = "") -> None:
        super().__init__(message, place, log)
        self.message, self.place, self.log = message, place, log
        self.line = place.line if place else None

    def __str__(self) -> str:
        evidence = f"{self.message}\n{self.place.code if self.place else ''}"
        parts = [self.message, *([f"  {self.place}"] if self.place else [])]
        parts += [f"  {tip}" for sign, tip in _ADVICE.items() if re.search(sign, evidence)]
        return "\n".join(parts)

    def _render_traceback_(self) -> list[str]:
        """What a notebook shows: the toolkit's own stack would only be noise."""
        return [
            f"BuildError: {self}",
            *["", "Full log: print(sys.last_value.log)"] * bool(self.log),
        ]


class BuildWarning(UserWarning):
    """The compiler's warning about a line of the learner's code."""


def place_in(files: Mapping[str, str], path: str, line: int) -> Place | None:
    """That line, if `path` is one of the learner's files."""
    name = posixpath.normpath(path)
    lines = files.get(name, "").split("\n") if name in files else []
    return Place(name, line, lines[line - 1].strip()) if 0 < line <= len(lines) else None


def first_mention(files: Mapping[str, str], word: str) -> Place | None:
    for name, text in files.items():
        if found := re.search(rf"(?<!\w){re.escape(word)}(?!\w)", text):
            return place_in(files, name, text.count("\n", 0, found.start()) + 1)
    return None


def _diagnostics(log: str, files: Mapping[str, str]) -> Iterator[tuple[str, str, Place | None]]:
    for found in filter(None, map(_DIAGNOSTIC.match, log.splitlines())):
        line = int(found["line"] or found["nvcc_line"])
        yield found["severity"] or "context", found["text"], place_in(files, found["file"], line)


def compile_error(log: str, files: Mapping[str, str]) -> BuildError:
    """The first error. One inside a header is blamed on the learner's line that led there."""
    entries = list(_diagnostics(log, files))
    severities = [severity for severity, _, _ in entries]
    if "error" not in severities:
        return BuildError("The compiler failed: " + log.strip()[-600:], log=log)
    first = severities.index("error")
    start, end = first, first + 1
    while start > 0 and severities[start - 1] == "context":
        start -= 1
    while end < len(entries) and severities[end] not in ("error", "warning"):
        end += 1
    # g++ prints "required from here" before an error; macro notes, and all of clang's, follow it.
    related = [entries[first], *reversed(entries[start:first]), *entries[first + 1 : end]]
    return BuildError(entries[first][1], next((p for _, _, p in related if p), None), log)


def warnings_in(log: str, files: Mapping[str, str]) -> list[tuple[str, Place]]:
    found = _diagnostics(log, files)
    return list(dict.fromkeys((text, p) for kind, text, p in found if kind == "warning" and p))
