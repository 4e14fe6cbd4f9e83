"""Holds the operators that a function calls to their schemas and fakes, and to their backward."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch._ops import OpOverload, OpOverloadPacket
from torch.overrides import TorchFunctionMode
from torch.utils import _pytree as pytree

from ladder import isolation
from ladder.checking.cases import Case, Subject
from ladder.checking.comparison import leaves, same_bits
from ladder.checking.diagnosis import Found
from ladder.checking.execution import device_slots, use_threads
from ladder.checking.report import Finding
from ladder.checking.sweep import PRELOAD, Sweep
from ladder.compiler import loaded_modules

OPCHECK_IMPORTS = "torch._dynamo", "torch.testing._internal.optests"


class _Called(NamedTuple):
    operator: OpOverload
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    changed: list[str]


class _Spy(TorchFunctionMode):
    """Keeps the first call of each custom operator, with a copy of its arguments."""

    def __init__(self) -> None:
        super().__init__()
        self.calls: dict[OpOverload, _Called] = {}

    def __torch_function__(
        self, function: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        operator, kwargs = function, kwargs or {}
        if isinstance(function, OpOverloadPacket) and len(function.overloads()) == 1:
            operator = getattr(function, function.overloads()[0])
        custom = isinstance(operator, OpOverload) and operator.namespace not in ("aten", "prim")
        if not custom or operator in self.calls:
            return function(*args, **kwargs)
        assert isinstance(operator, OpOverload)
        copies = pytree.tree_map_only(Tensor, Tensor.clone, (args, kwargs))
        result = function(*args, **kwargs)
        names = [parameter.name for parameter in operator._schema.arguments]
        before, after = (dict(zip(names, a, strict=False)) | k for a, k in (copies, (args, kwargs)))
        changed = [name for name in before if not _same(before[name], after[name])]
        self.calls[operator] = _Called(operator, copies[0], copies[1], changed)
        return result


def _same(before: Any, after: Any) -> bool:
    pairs = zip(leaves(before), leaves(after), strict=True)
    return all(same_bits(a.to_dense(), b.to_dense()) for a, b in pairs if isinstance(a, Tensor))


def findings(subject: Subject, sweep: Sweep, limits: isolation.Limits) -> Found:
    def run(function: Callable[..., Any], *args: Any, imports: tuple[str, ...] = ()) -> Any:
        return isolation.run(function, subject, *args, limits=limits, preload=PRELOAD + imports)

    passed = sweep.planned("passed")
    strided = [case for case in passed if case.layout == "transposed" and not case.gradient]
    cases = sweep.bases + strided[:8] + [case for case in passed if case.category == "dtype"][:1]
    found = None
    if cases and _has_anything_to_declare(subject):
        outcome = run(_examine, cases, False)
        if outcome.notes and not outcome.value:  # opcheck is slow to import, so it waits for a fake
            outcome = run(_examine, cases, True, imports=OPCHECK_IMPORTS)
        found = outcome.value
    for base in sweep.bases[:1]:
        if not found and replace(base, gradient="contiguous") in sweep.planned("skipped"):
            case = replace(base, dtype=torch.float64)
            if run(_gradcheck, case, imports=OPCHECK_IMPORTS).value is False:
                found = case, Finding("wrong-gradient", "differs from finite differences")
    return {found[1].kind: found} if found else {}


def _has_anything_to_declare(subject: Subject) -> bool:
    if not isinstance(subject.function, OpOverload) or _has_fake(subject.function):
        return True
    return any(set(example.written) - set(example.declared) for example in subject.examples)


def _has_fake(operator: OpOverload) -> bool:
    return torch._C._dispatch_has_kernel_for_dispatch_key(operator.name(), "Meta")


def _examine(subject: Subject, cases: Sequence[Case], fakes: bool) -> tuple[Case, Finding] | None:
    use_threads(1)
    # These had their schemas inferred, and no chance to declare anything.
    inferred = {
        f"{module.namespace}::{name}"
        for module in loaded_modules()
        for name in module.binary.recipe.functions
    }
    for case in cases:
        cuda = device_slots(subject.examples[case.example])
        args = subject.arguments(case, subject.values(case) or [], case.poison, cuda)
        with _Spy() as spy, suppress(Exception):
            subject.call(case, args, case.poison)
        for operator, call in spy.calls.items():
            name = operator._schema.name
            declared = [p.name for p in operator._schema.arguments if p.is_write]
            if name not in inferred and (undeclared := set(call.changed) - set(declared)):
                message = f"writes to {min(undeclared)}, which its schema does not declare"
                return case, Finding("bad-registration", f"{name.split('::')[1]} {message}")
            if _has_fake(operator):
                isolation.note(name)
                if fakes and (error := _opcheck(call)):
                    message = f"{name.split('::')[1]} does not do what its registration says"
                    return case, Finding("bad-registration", message, evidence=error)
    return None


def _opcheck(call: _Called) -> str:
    tests = "test_schema", "test_faketensor"
    results = torch.library.opcheck(*call[:3], test_utils=tests, raise_exception=False)
    errors = [str(error) for error in results.values() if isinstance(error, Exception)]
    return errors[0].strip().splitlines()[0][:400] if errors else _other_strides(call)


def _other_strides(call: _Called) -> str:
    """torch 2.11's opcheck compares a fake's strides only on CUDA."""
    args, kwargs = pytree.tree_map_only(Tensor, lambda x: x.to("meta"), (call.args, call.kwargs))
    with suppress(Exception):  # a fake whose shape depends on the data takes no meta tensors
        fakes = leaves(call.operator(*args, **kwargs))
        for real, fake in zip(leaves(call.operator(*call.args, **call.kwargs)), fakes, strict=True):
            if isinstance(real, Tensor) and real.numel():
                dims = zip(real.shape, real.stride(), fake.stride(), strict=True)
                if any(size > 1 and ours != theirs for size, ours, theirs in dims):
                    return f"the output has strides {real.stride()}, and the fake's {fake.stride()}"
    return ""


def _gradcheck(subject: Subject, case: Case) -> bool:
    """For a reference that has no gradient: the kernel's own, against finite differences."""
    use_threads(1)
    example = subject.examples[case.example]
    args = subject.arguments(case, subject.values(case) or [], case.poison, device_slots(example))

    def function(*sources: Tensor) -> tuple[Tensor, ...]:
        changed = dict(enumerate(args)) | dict(zip(example.gradients, sources, strict=True))
        result = example.call(subject.function, list(changed.values()))
        return tuple(x for x in leaves(result) if isinstance(x, Tensor) and x.is_floating_point())

    sources = [args[slot].requires_grad_() for slot in example.gradients]
    return torch.autograd.gradcheck(function, sources, fast_mode=True, raise_exception=False)
