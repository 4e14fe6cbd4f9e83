"""How the exercises of 12_ship_it are judged."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import torch
from packaging import tags
from packaging.utils import parse_wheel_filename

from ladder.compiler import toolchain
from ladder.course.attempt import Attempt, NotSolved
from ladder.course.tasks import Arguments, Function, Prediction, Speed, Task, between

PLATFORM = "linux_x86_64"
SCOPES = "at", "c10", "torch", "caffe2", "detail", "impl", "_ops", "TensorImpl", "Error"
FUNCTIONS = "conv2d", "log1p", "throwNullDataPtrError", "to", "empty_memory_format", "atan2"


@dataclass(frozen=True)
class Stable:
    """The answer must need none of torch's C++ symbols, and then pass the task."""

    task: Task

    def __call__(self, attempt: Attempt) -> None:
        library = str(attempt.module.binary.path)
        needed = toolchain.ask(toolchain.program("nm") or "nm", "-u", "-C", library)
        if needed is None:
            raise NotSolved("inconclusive", "`nm` could not list the symbols that it needs.")
        if unstable := re.search(r"\b(at|c10|torch)::[\w:~]+", needed):
            raise NotSolved("unstable-abi", f"It needs `{unstable[0]}`, which is not stable.")
        self.task(attempt)


def _pick(choices: Sequence[str]) -> str:
    return choices[between(0, len(choices) - 1)]


def read_symbol(attempt: Attempt) -> None:
    cases = {}
    for number, function in enumerate(FUNCTIONS):
        names = [SCOPES[number % 4], *(_pick(SCOPES[4:]) for _ in range(between(0, 2))), function]
        spelled = "".join(f"{len(name)}{name}" for name in names)
        parameters = _pick(["v", "PKcj", "RKNS_6TensorE", "N3c108ArrayRefIlEE"])
        cases[f"_ZN{'K' * (number % 3 == 2)}{spelled}E{parameters}"] = "::".join(names)
    answers = attempt.run(lambda read: list(map(read, cases)), attempt.function())
    for (symbol, name), answer in zip(cases.items(), answers, strict=True):
        if answer != name:
            raise NotSolved("wrong-values", f"`{symbol}` is `{name!r}`, not `{answer!r}`.")


def _teams() -> Iterator[Arguments]:
    for pattern in "cp3{0}-abi3-{1}", "cp3{0}-cp3{0}-{1}", "py3-none-any", "cp3{0}-abi3-{1}":
        named = between(10, 13)
        minors = sorted([named - 1, named, named + 1, *(between(9, 14) for _ in range(4))])
        yield f"scan-0.1.0-{pattern.format(named, PLATFORM)}.whl", minors


def _accepting(wheel: str, minors: list[int]) -> int:
    """By the rules that pip itself uses."""

    def accepted(minor: int) -> set[tags.Tag]:
        compiled = tags.cpython_tags((3, minor), [f"cp3{minor}"], [PLATFORM])
        return {*compiled, *tags.compatible_tags((3, minor), f"cp3{minor}", [PLATFORM])}

    return sum(bool(parse_wheel_filename(wheel)[3] & accepted(minor)) for minor in minors)


def _curves() -> Iterator[Arguments]:
    for shape in (between(3, 4), between(5, 9)), (3, 1), (3, 0), (0, 4):
        yield torch.randn(shape), between(1, 7) / 4


def _vectors() -> Iterator[Arguments]:
    yield (torch.randn(between(5, 12)),)
    yield (torch.randn(between(5, 12), dtype=torch.float64),)


def _signs(count: int) -> Arguments:
    return (torch.randn(count).round(),)  # with zeros of both signs, which are not negative


accepting_pythons = Prediction(_teams, _accepting, "Pythons")
trapezoid = Stable(
    Function(lambda y, dx: (y[:, 1:] + y[:, :-1]).sum(1) * dx / 2, _curves, may_refuse=["dtype"])
)
halve_ = Stable(Function(lambda x: x.div_(2), _vectors, may_refuse=["dtype"]))
sign_changes = Stable(
    Function(
        lambda x: int(((x[1:] < 0) != (x[:-1] < 0)).sum()),
        # A misread of a short input too often gives the right count by chance.
        lambda: map(_signs, (between(30, 60), between(3000, 4000), 1, 0)),
        may_refuse=["dtype"],
        bar=Speed(lambda: _signs(100_000), within=3),
    )
)
