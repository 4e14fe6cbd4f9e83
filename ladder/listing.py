"""Source files as a lesson shows them: whole, one function, or what changed."""

import difflib
import re
from dataclasses import dataclass
from pathlib import Path

_LANGUAGES = {".py": "python", ".toml": "toml", ".txt": "cmake"}


@dataclass(frozen=True, repr=False)
class Listing:
    title: str
    code: str
    language: str

    def __str__(self) -> str:
        return self.code

    def __repr__(self) -> str:
        return f"[Listing: {self.title}]"

    def _repr_markdown_(self) -> str:
        return f"`{self.title}`\n\n````{self.language}\n{self.code.strip(chr(10))}\n````"


def show(path: Path, *definitions: str, changes_from: Path | None = None) -> Listing:
    """The file, or only its named functions and structs, or how they differ from another stage."""
    title = f"{path.parent.name}/{path.name}"
    code = _excerpt(path, definitions)
    if changes_from is None:
        return Listing(title, code, _LANGUAGES.get(path.suffix, "cpp"))
    lines = difflib.unified_diff(_excerpt(changes_from, definitions).split("\n"), code.split("\n"))
    difference = "\n".join(" ⋮" if line[:2] == "@@" else line for line in list(lines)[3:])
    return Listing(f"{changes_from.name} → {path.name}", difference, "diff")


def _excerpt(path: Path, definitions: tuple[str, ...]) -> str:
    text = path.read_text(encoding="utf-8-sig")
    return "\n\n".join(_definition(text, name, path) for name in definitions) or text


def _definition(text: str, name: str, path: Path) -> str:
    """A top-level definition with the comment above it. Relies on the formatter's layout."""
    above = r"^(?:(?://|# |@|template\b).*\n)*"
    word = re.escape(name)
    if path.suffix == ".py":
        pattern = rf"{above}(?:def|class) {word}\b.*\n(?:(?:[ )].*)?\n)*"
    else:
        opening = rf"(?:(?:\w[^\n(]*(?:\(\w+\))?[ &*]+)?{word}\(|(?:struct|class) {word}\b)"
        pattern = rf"{above}{opening}[^;{{]*\{{(?:.*\}}$|(?:.*\n)*?\}}.*)"
    if not (found := re.search(pattern, text, re.MULTILINE)):
        raise ValueError(f"{path.name} has no top-level definition of {name!r}.")
    return found[0].rstrip()
