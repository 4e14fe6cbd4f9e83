"""How a file in kernels/ becomes an operator in `torch.ops.ladder`, built when first called."""

import functools
import threading
from collections.abc import Callable
from typing import Any

import torch
from torch.autograd import forward_ad

from ladder.compiler import build
from ladder.paths import MATERIAL

NAMESPACE = "ladder"

_library = torch.library.Library(NAMESPACE, "FRAGMENT")
_unloaded: dict[str, list["Operator"]] = {}
_loading = threading.Lock()


class Operator:
    """The operator `name` that the file `stage` defines.

    `fake` gives the shapes of its results. `derivative` is its autograd function, whose `forward`
    calls this object; without one, inputs that need a gradient are refused.
    """

    def __init__(
        self,
        name: str,
        stage: str,
        fake: Callable[..., Any],
        derivative: type[torch.autograd.Function] | None = None,
    ) -> None:
        self.name, self.stage, self.fake, self.derivative = name, stage, fake, derivative
        _unloaded.setdefault(stage, []).append(self)

    def __call__(self, *args: Any) -> Any:
        if torch.compiler.is_compiling():
            load(self.stage)
            return getattr(torch.ops.ladder, self.name).default(*args)
        if self.stage in _unloaded:
            load(self.stage)
        if torch._C._are_functorch_transforms_active() and not _needs_derivative(args):
            return self._overload(*args)  # vmap's wrappers hide whether a gradient is needed.
        # Going through the dispatcher to reach this same method would double the call overhead.
        return self._with_autograd(*args)

    def _with_autograd(self, *args: Any) -> Any:
        # Not torch.library.register_autograd, which drops forward-mode tangents without a word.
        if not _needs_derivative(args):
            for position in self._written:
                torch.autograd.graph.increment_version(args[position])
            with torch._C._AutoDispatchBelowAutograd():
                return self._overload(*args)
        if self.derivative is None:
            raise RuntimeError(
                f"{self.name} cannot be differentiated, but one of its arguments needs a gradient"
            )
        return self.derivative.apply(*args)

    def _on_gpu(self, *args: Any) -> Any:
        return getattr(_build_for_gpu(self.stage), self.name)(*args)

    def _register(self) -> None:
        self._overload = getattr(torch.ops.ladder, self.name).default
        arguments = self._overload._schema.arguments
        self._written = [position for position, arg in enumerate(arguments) if arg.is_write]
        torch.library.register_fake(self._overload, self.fake, lib=_library)
        _library.impl(self.name, self._with_autograd, "Autograd")
        _library.impl(self.name, self._on_gpu, "CUDA")


def load(stage: str) -> None:
    """Build `stage` and register its operators, unless that has been done."""
    with _loading:
        if stage in _unloaded:
            build(MATERIAL / "kernels" / stage, namespace=NAMESPACE)
            for operator in _unloaded[stage]:
                operator._register()
            del _unloaded[stage]


# torch.compile must run `load`, not trace it. This is torch.compiler.assume_constant_result
# without its import of the whole compiler, which every eager user would wait for.
load._dynamo_marked_constant = True  # type: ignore[attr-defined]


@functools.cache
def _build_for_gpu(stage: str) -> Any:
    folder = (MATERIAL / "kernels" / stage).parent
    module = build(max(folder.glob("*.cu"), key=lambda path: int(path.name.split("_")[0])))
    if module.backend != "gpu":
        raise RuntimeError(f"{folder.name} cannot be built for this GPU: run `ladder doctor`")
    return module


def _needs_derivative(args: tuple[Any, ...]) -> bool:
    if torch.is_grad_enabled() and torch._C._any_requires_grad(*args):
        return True
    return forward_ad._current_level >= 0 and any(
        isinstance(arg, torch.Tensor) and forward_ad.unpack_dual(arg).tangent is not None
        for arg in args
    )
