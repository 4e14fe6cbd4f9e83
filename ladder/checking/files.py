"""Checks the functions of a source file against those of the same names in a Python file."""

import os
import runpy
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch

from ladder.checking.report import Report
from ladder.checking.verdict import check
from ladder.compiler import build

PathLike = str | os.PathLike[str]
ROLES = "example", "inputs", "compare"


def check_file(
    paths: PathLike | Sequence[PathLike],
    reference_file: PathLike,
    function: str | None = None,
    large: bool = False,
) -> dict[str, Report]:
    """Beside each reference `f`, the Python file defines `f_example`, a tuple of arguments, or
    `f_inputs`, a generator function; and `f_compare` if it needs one. With only one reference, the
    prefix can go."""
    sources = [Path(paths)] if isinstance(paths, str | os.PathLike) else list(map(Path, paths))
    defined = _definitions(Path(reference_file))
    module = build(sources)
    names = [function] if function else [name for name in module.exports if name in defined]
    if not module.exports:  # plain functions, which need registering
        described = (key.rpartition("_") for key in defined)
        names = names or sorted({f for f, _, role in described if f and role in ROLES})
        names = names or [n for n, f in defined.items() if _is_own_function(f) and n not in ROLES]
        module = build(sources, functions=names)
    if not names:
        raise ValueError(f"{reference_file} defines none of: {', '.join(module.exports)}.")
    reports = {}
    for name in names:
        if name not in module.exports or not callable(defined.get(name)):
            missing = sources[0] if name not in module.exports else reference_file
            raise ValueError(f"{missing} has no function named {name}.")
        example, inputs, compare = (
            defined.get(f"{name}_{role}", defined.get(role)) for role in ROLES
        )
        if example is None and inputs is None:
            raise ValueError(
                f"{reference_file} must define {name}_example, a tuple of arguments, "
                f"or {name}_inputs, a function that yields such tuples."
            )
        args = example if isinstance(example, tuple) else () if example is None else (example,)
        reports[name] = check(
            module.exports[name], defined[name], *args, inputs=inputs, compare=compare, large=large
        )
    return reports


def _is_own_function(item: Callable[..., Any]) -> bool:
    return callable(item) and item.__module__ == "reference" and item.__name__[0] != "_"


def _definitions(path: Path) -> dict[str, Any]:
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)  # so that a random example gives the same report each time
        sys.path.insert(0, str(path.resolve().parent))  # as when it is run as a script
        try:
            return runpy.run_path(str(path), run_name="reference")
        except Exception as error:
            raise ValueError(f"{path} raised {type(error).__name__}: {error}") from error
