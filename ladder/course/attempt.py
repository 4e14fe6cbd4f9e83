"""One answer to one exercise, and the verdict on it."""

import linecache
import re
import secrets
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from types import ModuleType
from typing import Any

import numpy as np
import torch

import ladder
from ladder import isolation
from ladder.compiler import BuildError, Module, Recipe
from ladder.course.catalogue import Exercise

CELL = "cell.py"


class NotSolved(Exception):
    """Raised by a task. The kind "inconclusive" means that this machine cannot tell."""

    def __init__(self, kind: str, message: str) -> None:
        super().__init__(kind, message)


@dataclass(frozen=True)
class Verdict:
    exercise: Exercise
    kind: str  # "solved", "inconclusive", or what is wrong
    message: str
    evidence: list[Any]  # reports, races, traces and printed text

    @property
    def status(self) -> str:
        return self.kind if self.kind in ("solved", "inconclusive") else "not solved yet"

    def __str__(self) -> str:
        headline = f"{self.exercise.name}: {self.status}"
        return "\n".join([headline, self.message, *map(str, self.evidence)])


def _run_cell(source: str) -> dict[str, Any]:
    cell = sys.modules["cell"] = ModuleType("cell")
    vars(cell).update(torch=torch, np=np, ladder=ladder)
    linecache.cache[CELL] = len(source), None, source.splitlines(keepends=True), CELL
    exec(compile(source, CELL, "exec"), vars(cell))
    return vars(cell)


def _defined(source: str, name: str) -> Any:
    names = _run_cell(source)
    if name not in names:
        raise NotSolved("missing", f"The cell must define `{name}`.")
    return names[name]


@dataclass(frozen=True)
class _InChild:
    """Stands for a name in a Python answer, and turns into it when a child unpickles it."""

    source: str
    name: str

    @property
    def __name__(self) -> str:
        return self.name

    def __reduce__(self) -> tuple[Any, ...]:
        return _defined, (self.source, self.name)

    def __call__(self, *args: Any) -> Any:
        raise RuntimeError("A learner's Python runs only in a child: use attempt.run.")


class Attempt:
    def __init__(self, exercise: Exercise, body: str) -> None:
        self.exercise = exercise
        self.source = "\n" + body.rstrip() + "\n"  # line 1 of the cell is its magic
        self.is_python = exercise.solution.suffix == ".py"
        self.seed = secrets.randbits(31)
        self.evidence: list[Any] = []
        self.remark = ""  # said with a pass

    @property
    def solution(self) -> "Attempt":
        return Attempt(self.exercise, self.exercise.solution.read_text(encoding="utf-8"))

    @property
    def _build_arguments(self) -> tuple[str, list[str], bool]:
        registers = re.search(r"^\s*\w*(TORCH_LIBRARY|PYBIND11_MODULE)", self.source, re.MULTILINE)
        cuda = self.exercise.solution.suffix == ".cu"
        return self.source, [] if registers else [self.exercise.name], cuda

    @property
    def recipe(self) -> Recipe:
        return Recipe.of(*self._build_arguments)

    @cached_property
    def module(self) -> Module:
        return ladder.build(*self._build_arguments)

    def function(self, name: str | None = None) -> Any:
        """What the answer calls `name`, to hand to check, race, trace or `run`."""
        name = name or self.exercise.name
        if self.is_python:
            if not self.run(callable, answer := _InChild(self.source, name)):
                raise NotSolved("missing", f"`{name}` must be a function.")
            return answer
        if name not in self.module.exports:
            raise NotSolved("missing", f"The cell must register `{name}`.")
        return self.module.exports[name]

    def run(self, function: Callable[..., Any], *args: Any, **options: Any) -> Any:
        """`function(*args)` in a child. If it does not return, the exercise is not solved."""
        outcome = isolation.run(function, *args, **options)
        if outcome.output and outcome.output not in self.evidence:
            self.evidence.append(outcome.output)
        if outcome.status == "returned":
            return outcome.value
        if isinstance(outcome.error, NotSolved | BuildError):
            raise outcome.error
        lines = re.findall(rf'"{CELL}", line (\d+)', getattr(outcome.error, "child_traceback", ""))
        where = f"Line {lines[-1]}" if lines else "The code"
        kind = {"raised": "error", "timeout": "timeout"}.get(outcome.status, "crash")
        raise NotSolved(kind, f"{where} {outcome.describe()}")

    def judge(self) -> Verdict:
        tasks = import_module(f"ladder.course.lessons.lesson_{self.exercise.lesson[:2]}")
        try:
            with torch.random.fork_rng(devices=[]):  # the notebook's own stream is left alone
                torch.default_generator.manual_seed(self.seed)
                getattr(tasks, self.exercise.name)(self)
            kind, message = "solved", self.remark
        except NotSolved as failure:
            kind, message = failure.args
        except BuildError as error:
            kind, message = "build-error", str(error)
            self.evidence += filter(None, [error.log])
        except isolation.KernelFailure as failure:
            kind, message = "crash", str(failure)
        except Exception as error:  # one strange answer must not stop a class being graded
            kind, message = "error", f"Judging it raised {type(error).__name__}: {error}"
        return Verdict(self.exercise, kind, message, self.evidence)
