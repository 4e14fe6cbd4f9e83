"""Everything that a build is made from, as plain data that can be hashed and sent to a child."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from ladder.compiler import cache, toolchain
from ladder.compiler.errors import BuildError, first_mention

Source = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]
UNIT_SUFFIXES = (".cpp", ".cc", ".cxx", ".cu")
MAX_SOURCE_BYTES = 16 * 2**20

_INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*["<]([^">\n]+)[">]', re.MULTILINE)
_REGISTRATION = re.compile(r"\b((?:STABLE_)?TORCH_LIBRARY(?:_FRAGMENT|_IMPL)?)(\s*\(\s*)(\w+)")
_PYBIND = re.compile(r"\b(PYBIND11_MODULE\s*\(\s*)\w+")
_TORCH_NAMESPACES = {"_", "aten", "prim", "prims", "quantized"}


@dataclass(frozen=True, eq=False)
class Recipe:
    files: dict[str, str]  # name relative to the sources' common folder -> text; headers too
    units: tuple[str, ...]  # the files that the compiler is given
    functions: tuple[str, ...] = ()
    backend: str = "cpu"  # or "simulator" or "gpu"
    flags: tuple[str, ...] = ()
    fixed_namespace: str | None = None

    @cached_property
    def digest(self) -> str:
        return cache.digest(repr(self))

    def __hash__(self) -> int:
        return hash(self.digest)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Recipe) and self.digest == other.digest

    @property
    def cuda(self) -> bool:
        return self.backend != "cpu"

    @property
    def namespace(self) -> str:
        return self.fixed_namespace or f"ladder_{self.digest[:12]}"

    @cached_property
    def code(self) -> str:
        """All the text without its comments, for asking what the sources use."""
        return re.sub(r"//[^\n]*|/\*.*?\*/", " ", "\n".join(self.files.values()), flags=re.DOTALL)

    @cached_property
    def declared_namespaces(self) -> list[str]:
        names = [name for _, _, name in _REGISTRATION.findall(self.code)]
        return [name for name in dict.fromkeys(names) if name not in _TORCH_NAMESPACES]

    def rewritten(self, name: str) -> str:
        """A file as the compiler sees it: the same lines, in this build's own namespace."""

        def move(found: re.Match[str]) -> str:
            macro, gap, namespace = found.groups()
            if namespace in _TORCH_NAMESPACES:
                return found[0]
            # Only fragments may share a namespace.
            return macro + "_FRAGMENT" * macro.endswith("LIBRARY") + gap + self.namespace

        text = _PYBIND.sub(rf"\g<1>{self.namespace}", _REGISTRATION.sub(move, self.files[name]))
        for declared in self.declared_namespaces:
            text = text.replace(f'"{declared}::', f'"{self.namespace}::')
        text = re.sub(r"\bTORCH_EXTENSION_NAME\b", self.namespace, text)
        return text + self._bindings(name)

    def _bindings(self, unit: str) -> str:
        own = [function for function in self.functions if self._unit_of(function) == unit]
        if not own:
            return ""
        lines = "".join(f'ladder_bind::define<&{f}>(m, "{f}");' for f in own)
        return (
            f"\n#include <ladder_bind.h>\nTORCH_LIBRARY_FRAGMENT({self.namespace}, m){{{lines}}}\n"
        )

    def _unit_of(self, function: str) -> str:
        mentions = (
            unit for unit in self.units if first_mention({unit: self.files[unit]}, function)
        )
        return next(mentions, self.units[0])

    @classmethod
    def of(
        cls,
        source: Source,
        functions: Sequence[str] | None = None,
        cuda: bool | None = None,
        flags: Sequence[str] = (),
        namespace: str | None = None,
    ) -> "Recipe":
        if isinstance(source, str):
            if re.fullmatch(r"[^\n;{]+\.(cpp|cc|cxx|cu)", source):
                raise TypeError(f"A str is taken as C++ text. For a file, pass Path({source!r}).")
            units: tuple[str, ...] = ("cell.cu" if cuda else "cell.cpp",)
            files = {units[0]: source.removeprefix("\ufeff").replace("\r\n", "\n")}
        elif isinstance(source, os.PathLike | list | tuple):
            files, units = _gather([source] if isinstance(source, os.PathLike) else source)
        else:
            raise TypeError(f"source must be C++ text, a Path or a list of Paths, not {source!r}")
        functions = [functions] if isinstance(functions, str) else functions or ()
        for function in functions:
            if not function.isidentifier() or not first_mention(files, function):
                raise BuildError(f"functions= names {function!r}, which is not in the source.")
        if cuda is None:
            cuda = any(unit.endswith(".cu") for unit in units)
        backend = "cpu" if not cuda else "simulator" if toolchain.why_simulated() else "gpu"
        return cls(files, units, tuple(functions), backend, tuple(flags), namespace)


def read_source(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_SOURCE_BYTES:
            raise BuildError(f"{path} is over the limit of {MAX_SOURCE_BYTES >> 20} MiB a file.")
        return path.read_text(encoding="utf-8-sig", errors="replace")
    except OSError as error:
        raise BuildError(f"Cannot read {path}: {error.strerror}.") from None


def _gather(sources: Sequence[str | os.PathLike[str]]) -> tuple[dict[str, str], tuple[str, ...]]:
    """The files and every local header that they reach."""
    given = list(dict.fromkeys(Path(os.path.abspath(source)) for source in sources))
    texts: dict[Path, str] = {}
    pending = list(given)
    while pending:
        if (path := pending.pop(0)) in texts:
            continue
        texts[path] = read_source(path)
        for include in _INCLUDE.findall(texts[path]):
            candidates = (Path(os.path.abspath(p.parent / include)) for p in (path, *given))
            pending += [candidate for candidate in candidates if candidate.is_file()][:1]
    if not (units := [path for path in given if path.suffix in UNIT_SUFFIXES]):
        raise BuildError(f"Nothing to compile: no file ends in {', '.join(UNIT_SUFFIXES)}.")
    root = os.path.commonpath([path.parent for path in texts])
    names = {path: path.relative_to(root).as_posix() for path in texts}
    return {names[path]: text for path, text in texts.items()}, tuple(map(names.__getitem__, units))
