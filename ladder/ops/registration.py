"""How a file in kernels/ becomes an operator in `torch.ops.ladder`, built when first called."""

import functools
import threading
from collections.abc import Callable
from typing import Any

import torch
from torch.autograd import forward_ad
from torch.utils._pytree import tree_map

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
        if derivative is not None:
            derivative.vmap = self._on_batch  # type: ignore[method-assign, assignment]

    def __call__(self, *args: Any) -> Any:
        if torch.compiler.is_compiling():
            load(self.stage)
            return getattr(torch.ops.ladder, self.name).default(*args)
        if self.stage in _unloaded:
            load(self.stage)
        if torch._C._are_functorch_transforms_active():
            # torch.func's wrappers can hide that a gradient is needed, so assume that it is.
            return self.derivative.apply(*args) if self.derivative else self._overload(*args)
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

    def _on_batch(self, info: Any, dims: tuple[int | None, ...], *args: Any) -> tuple[Any, int]:
        """The rule for torch.vmap: one call for each member of the batch."""
        pairs = list(zip(args, dims, strict=True))
        results = [
            self(*(arg if dim is None else arg.select(dim, member) for arg, dim in pairs))
            for member in range(info.batch_size)
        ]
        return tree_map(lambda *parts: torch.stack(parts), *results), 0

    def _on_gpu(self, *args: Any) -> Any:
        return getattr(_build_for_gpu(self.stage), self.name)(*args)

    def _on_fakes(self, *args: Any) -> Any:
        # One meta tensor sends a call here, which must not pass for a result on another device.
        devices = {str(arg.device) for arg in args if isinstance(arg, torch.Tensor)}
        if len(devices) > 1:
            raise RuntimeError(f"{self.name} needs one device, got {' and '.join(sorted(devices))}")
        return self.fake(*args)

    def _register(self) -> None:
        self._overload = getattr(torch.ops.ladder, self.name).default
        arguments = self._overload._schema.arguments
        self._written = [position for position, arg in enumerate(arguments) if arg.is_write]
        torch.library.register_fake(self._overload, self._on_fakes, lib=_library)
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
        forward_ad.unpack_dual(arg).tangent is not None
        for arg in args
        if isinstance(arg, torch.Tensor)
    )
