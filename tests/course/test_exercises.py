"""Every stub fails, every solution passes, and every plausible wrong answer fails as it should."""

from pathlib import Path

import pytest

from ladder.course import catalogue, cells
from ladder.course.attempt import Attempt

WRONG = Path(__file__).with_name("wrong")  # LESSON/EXERCISE.KIND.SUFFIX
each_exercise = pytest.mark.parametrize(
    "exercise", catalogue.exercises().values(), ids=lambda e: f"{e.lesson}-{e.name}"
)


def judge(exercise, body):
    verdict = Attempt(exercise, body).judge()
    if verdict.kind == "inconclusive":
        pytest.skip(verdict.message)
    return verdict


@each_exercise
def test_stub_compiles_and_fails(exercise):
    verdict = judge(exercise, cells.stub(exercise).body)
    assert verdict.kind not in ("solved", "build-error", "missing"), verdict


@each_exercise
def test_solution_passes(exercise):
    verdict = judge(exercise, exercise.solution.read_text())
    assert verdict.kind == "solved", verdict


@pytest.mark.parametrize(
    "path", sorted(WRONG.glob("*/*.*.*")), ids=lambda path: f"{path.parent.name}-{path.stem}"
)
def test_wrong_answer_fails_with_its_kind(path):
    name, kind = path.name.split(".")[:2]
    verdict = judge(catalogue.exercise(name), path.read_text())
    assert verdict.kind == kind, verdict


@each_exercise
def test_exercise_is_complete(exercise):
    assert len(exercise.hints) == 3
    assert exercise.kind in ("write", "fix", "speed up", "predict")
    assert list((WRONG / exercise.lesson).glob(f"{exercise.name}.*"))
    assert exercise.solution.read_text().startswith(("//", "#", '"""')), "say why it works"
    is_python = cells.stub(exercise).header.startswith("%%exercise")
    assert is_python == (exercise.solution.suffix == ".py")
