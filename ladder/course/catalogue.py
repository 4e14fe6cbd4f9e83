"""The lessons and their exercises, as read from lessons/*.toml."""

import difflib
import tomllib
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from ladder.paths import MATERIAL


class CourseError(Exception):
    """A request that cannot be met, explained for the person who made it."""

    def _render_traceback_(self) -> list[str]:
        return [str(self)]


@dataclass(frozen=True)
class Exercise:
    name: str
    lesson: str  # the notebook's name, such as "03_data_ptr"
    title: str
    kind: str  # write, fix, speed up or predict
    hints: list[str]

    @property
    def solution(self) -> Path:
        return next((MATERIAL / "solutions" / self.lesson).glob(f"{self.name}.*"))


@dataclass(frozen=True)
class Lesson:
    name: str
    title: str
    teaches: str
    exercises: list[Exercise]


@cache
def lessons() -> list[Lesson]:
    found = []
    for path in sorted(Path(__file__).with_name("lessons").glob("*.toml")):
        table = tomllib.loads(path.read_text(encoding="utf-8"))
        name = table["notebook"]
        own = [Exercise(key, name, **fields) for key, fields in table["exercises"].items()]
        found.append(Lesson(name, table["title"], table["teaches"], own))
    return found


def exercises() -> dict[str, Exercise]:
    return {exercise.name: exercise for lesson in lessons() for exercise in lesson.exercises}


def exercise(name: str) -> Exercise:
    if name in exercises():
        return exercises()[name]
    close = difflib.get_close_matches(str(name), exercises(), n=1)
    advice = f"Did you mean {close[0]!r}?" if close else "`ladder progress` lists them."
    raise CourseError(f"There is no exercise named {name!r}. {advice}")


def select(name: str) -> list[Exercise]:
    """One exercise by its name, or a lesson's exercises by its number or name."""
    for lesson in lessons():
        if name.zfill(2) in (lesson.name, lesson.name[:2]):
            return lesson.exercises
    return [exercise(name)]
