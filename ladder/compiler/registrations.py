"""Remembers the fakes and gradients that Python registers for built operators.

torch offers no way to read them back, and a child process needs them too. Owning them also lets a
notebook cell register a second time, which torch would refuse.
"""

import functools
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

import torch

from ladder.compiler.recipe import Recipe

_FUNCTIONS = ("register_fake", "register_autograd", "register_autocast", "register_vmap")


class Registration(NamedTuple):
    function: str
    operator: str
    args: tuple[Any, ...]
    kwargs: dict[str, Any]

    def replay(self) -> None:
        getattr(torch.library, self.function)(self.operator, *self.args, **self.kwargs)


_namespaces: set[str] = set()
_made: dict[tuple[object, ...], tuple[Registration | None, torch.library.Library]] = {}


def watch(recipe: Recipe) -> None:
    if recipe.fixed_namespace:
        return  # its owner registers again in every process
    if not _namespaces:
        for name in _FUNCTIONS:
            original = getattr(torch.library, name)
            recording = _recording(name, original)
            for module in list(sys.modules.values()):  # also where it was imported by name
                if getattr(module, "__dict__", {}).get(name) is original:
                    setattr(module, name, recording)
    _namespaces.add(recipe.namespace)
    for function in recipe.functions:
        # As under load_inline, autograd follows the torch calls inside, until given a gradient.
        library = torch.library.Library(recipe.namespace, "FRAGMENT")
        library.impl(function, torch.library.fallthrough_kernel, "Autograd")
        _made["register_autograd", f"{recipe.namespace}::{function}"] = None, library


def made_for(recipe: Recipe) -> list[Registration]:
    return [m for m, _ in _made.values() if m and m.operator.startswith(recipe.namespace)]


def _recording(name: str, original: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(original)
    def register(op: Any, *args: Any, **kwargs: Any) -> Any:
        operator = op.name() if isinstance(op, torch._ops.OpOverload) else op
        namespace = str(operator).partition("::")[0]
        if namespace not in _namespaces:
            return original(op, *args, **kwargs)
        if not args and name in ("register_fake", "register_vmap"):  # used as a decorator
            return lambda function: register(op, function, **kwargs)
        key = (name, operator, *(arg for arg in args if isinstance(arg, str)))
        if key in _made:
            _made.pop(key)[1]._destroy()
        kwargs.pop("lib", None)
        library = torch.library.Library(namespace, "FRAGMENT")
        result = original(operator, *args, lib=library, **kwargs)
        _made[key] = Registration(name, operator, args, kwargs), library
        return result

    return register
