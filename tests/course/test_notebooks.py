"""What must hold of every lesson, beyond nbval's comparison of its stored outputs."""

import re
import runpy

import nbformat
import pytest

from ladder.course import catalogue, cells
from ladder.paths import MATERIAL

each_lesson = pytest.mark.parametrize("lesson", catalogue.lessons(), ids=lambda each: each.name)


def read(lesson):
    return nbformat.read(MATERIAL / "notebooks" / f"{lesson.name}.ipynb", 4)


def test_the_catalogue_covers_every_notebook_and_names_are_unique():
    lessons = catalogue.lessons()
    notebooks = sorted(path.stem for path in MATERIAL.glob("notebooks/*.ipynb"))
    assert [lesson.name for lesson in lessons] == notebooks
    assert sum(len(lesson.exercises) for lesson in lessons) == len(catalogue.exercises()) >= 48
    assert all(len(lesson.exercises) >= 4 for lesson in lessons[1:])


@each_lesson
def test_it_is_stored_fully_run_with_every_exercise_unsolved(lesson):
    notebook = read(lesson)
    counts = [cell.execution_count for cell in notebook.cells if cell.cell_type == "code"]
    assert counts == list(range(1, len(counts) + 1)), "nbval skips a cell that has no count"
    verdicts = [answer.cell.outputs[-1].data["text/plain"] for answer in cells.answers_in(notebook)]
    assert verdicts == [f"{exercise.name}: not solved yet" for exercise in lesson.exercises]


@each_lesson
def test_it_stores_no_path_of_a_machine_and_its_pictures_have_alt_text(lesson):
    text = re.sub(r"base64,[\w+/=]+", "", nbformat.writes(read(lesson)))
    assert not re.findall(r"(?<![\w.])/(?:home|root|tmp|Users|work|opt)/\S*", text)
    assert '"image/png"' not in text and not re.search(r'alt=\\"\\"', text)


def test_every_link_in_the_lessons_and_the_manual_leads_somewhere():
    for page in [*MATERIAL.glob("*.md"), *MATERIAL.glob("docs/*.md"), *MATERIAL.glob("*/*.ipynb")]:
        for target in re.findall(r"\]\(([\w./]+\.(?:md|ipynb|png))[)#]", page.read_text()):
            assert (page.parent / target).exists(), (page.name, target)


def test_the_readmes_lesson_table_is_current():
    readme = (MATERIAL / "README.md").read_text()
    tool = runpy.run_path(str(MATERIAL / "tools/refresh_readme.py"))
    assert "<!-- lessons -->" in readme and tool["with_lesson_table"](readme) == readme
