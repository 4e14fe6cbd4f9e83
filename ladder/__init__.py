"""Build, check, time and trace PyTorch kernels."""

import sys
from importlib import import_module
from typing import Any

# Names load on first use, because importing torch would make `ladder --help` take seconds.
_HOMES = {
    "build": "compiler",
    "BuildError": "compiler",
    "BuildWarning": "compiler",
    "check": "checking",
    "race": "timing",
    "trace": "tracing",
    "Limits": "isolation",
    "doctor": "diagnostics",
    "stage": "paths",
    "load": "paths",
    "show": "listing",
    "progress": "course",
    "hint": "course",
    "solution": "course",
    "reset": "course",
}
__all__ = [*_HOMES, "ops"]


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"ladder.{_HOMES[name]}"), name)
    if name in ("ops", "display", "timing"):
        return import_module(f"ladder.{name}")
    raise AttributeError(f"module 'ladder' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__


def load_ipython_extension(shell: Any) -> None:
    import_module("ladder.magic").install(shell)


if "IPython" in sys.modules and (_shell := sys.modules["IPython"].get_ipython()):
    load_ipython_extension(_shell)
