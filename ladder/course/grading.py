"""Re-checks the exercise cells of learners' notebooks. Stored outputs are never read."""

import os
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ladder import activity
from ladder.compiler import BuildError, compile_recipe
from ladder.course import catalogue
from ladder.course.attempt import Attempt, Verdict
from ladder.course.catalogue import CourseError
from ladder.course.cells import answers_in, read_notebook

_BEST_FIRST = ("solved", "inconclusive", "not solved yet")


@dataclass(frozen=True)
class Mark:
    notebook: str
    exercise: str
    status: str  # a verdict's status, "missing" or "unreadable"
    kind: str = ""
    message: str = ""


def grade(paths: Iterable[Path]) -> list[Mark]:
    """A mark for each exercise of each notebook; folders are searched. Equal cells are run once."""
    submissions: dict[Path, dict[str, list[str]] | CourseError] = {}
    attempts: dict[tuple[str, str], Attempt] = {}
    for path in _notebooks(paths):
        try:
            submissions[path] = answers = _answers(path)
        except CourseError as error:
            submissions[path] = error
            continue
        for name, bodies in answers.items():
            attempts |= {(name, body): Attempt(catalogue.exercise(name), body) for body in bodies}
    verdicts = _judge(attempts)
    marks = []
    for path, submission in submissions.items():
        if isinstance(submission, CourseError):
            marks.append(Mark(str(path), "", "unreadable", message=str(submission)))
            continue
        for name, bodies in submission.items():
            marks.append(_mark(str(path), name, [verdicts[name, body] for body in bodies]))
    return marks


def _notebooks(paths: Iterable[Path]) -> Iterator[Path]:
    for path in paths:
        if not path.is_dir():
            yield path
            continue
        # Hidden folders hold Jupyter's checkpoints and the copies that `reset` keeps.
        found = [
            notebook
            for notebook in sorted(path.rglob("*.ipynb"))
            if not any(part.startswith(".") for part in notebook.relative_to(path).parts)
        ]
        if not found:
            raise CourseError(f"There are no notebooks under {path}.")
        yield from found


def _answers(path: Path) -> dict[str, list[str]]:
    """For each exercise of the lessons that this notebook draws on, the cells that answer it."""
    known = catalogue.exercises()
    cells = [answer for answer in answers_in(read_notebook(path)) if answer.name in known]
    lessons = {known[answer.name].lesson for answer in cells} | {path.stem}
    answers = {
        name: sorted({answer.body.rstrip() for answer in cells if answer.name == name})
        for name, exercise in known.items()
        if exercise.lesson in lessons
    }
    if not answers:
        raise CourseError(f"{path} has no cell that answers an exercise of this course.")
    return answers


def _judge(attempts: dict[tuple[str, str], Attempt]) -> dict[tuple[str, str], Verdict]:
    def compile_ahead(attempt: Attempt) -> None:
        with suppress(BuildError):  # reported when it is judged
            compile_recipe(attempt.recipe)

    # Compiling uses every core. Judging goes one at a time, because some of it is timed.
    with activity.doing("Compiling answers"), ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(compile_ahead, (a for a in attempts.values() if not a.is_python)))
    verdicts = {}
    for number, (key, attempt) in enumerate(attempts.items(), start=1):
        with activity.doing(f"Checking answer {number} of {len(attempts)}"):
            verdicts[key] = attempt.judge()
    return verdicts


def _mark(notebook: str, exercise: str, verdicts: list[Verdict]) -> Mark:
    """Of several cells for one exercise the best counts, so that their order does not matter."""
    if not verdicts:
        return Mark(notebook, exercise, "missing", message="No cell answers this exercise.")
    best = min(verdicts, key=lambda verdict: _BEST_FIRST.index(verdict.status))
    if best.status == "solved":
        return Mark(notebook, exercise, best.status)
    findings = [finding for item in best.evidence for finding in getattr(item, "findings", ())]
    return Mark(notebook, exercise, best.status, best.kind, best.message or findings[0].message)
