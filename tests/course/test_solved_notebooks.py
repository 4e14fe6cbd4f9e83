import nbformat
import pytest
from nbclient import NotebookClient

import ladder
from ladder.course import catalogue, cells
from ladder.course.workspace import lay_out
from ladder.paths import home


@pytest.mark.parametrize("lesson", catalogue.lessons(), ids=lambda lesson: lesson.name)
def test_a_learners_copy_runs_with_the_solutions_filled_in(lesson):
    lay_out(home())
    notebook = nbformat.read(home() / "notebooks" / f"{lesson.name}.ipynb", 4)
    answers = list(cells.answers_in(notebook))
    for answer in answers:
        answer.cell.source = answer.header + catalogue.exercise(answer.name).solution.read_text()
    NotebookClient(notebook, timeout=600).execute(cwd=home() / "notebooks")
    for answer in answers:
        shown = answer.cell.outputs[-1].data["text/html"]
        assert answer.name in ladder.progress().solved or ": inconclusive" in shown, shown
