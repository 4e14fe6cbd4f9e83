"""Finds exercise cells in notebook files, and puts their stubs back."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import nbformat

from ladder.course.catalogue import CourseError, Exercise
from ladder.course.records import keep_copy, write_atomically
from ladder.paths import MATERIAL, home

MAX_NOTEBOOK_BYTES = 64 * 2**20
# Colab allows comments, such as its form titles, above a cell magic.
_HEADER = re.compile(
    r"(?:[ \t]*(?:#.*)?\n)*[ \t]*%%(?:exercise[ \t]+|kernel\b.*--exercise[= \t]+)(\w+).*\n?"
)


class Answer(NamedTuple):
    name: str
    header: str
    body: str
    cell: Any


def read_notebook(path: Path) -> Any:
    try:
        if path.stat().st_size > MAX_NOTEBOOK_BYTES:
            raise ValueError(f"it is over the limit of {MAX_NOTEBOOK_BYTES >> 20} MiB")
        notebook = nbformat.convert(nbformat.reader.reads(path.read_bytes()), 4)
        list(answers_in(notebook))
        return notebook
    except Exception as error:  # nbformat raises most kinds, according to what is malformed
        cause = error.strerror if isinstance(error, OSError) else error.__cause__ or error
        raise CourseError(f"{path} cannot be read as a notebook: {cause}") from None


def answers_in(notebook: Any) -> Iterator[Answer]:
    for cell in notebook.cells:
        source = cell.source.replace("\r\n", "\n") if cell.cell_type == "code" else ""
        if header := _HEADER.match(source):
            yield Answer(header[1], header[0], source[header.end() :], cell)


def stub(exercise: Exercise) -> Answer:
    notebook = read_notebook(MATERIAL / "notebooks" / f"{exercise.lesson}.ipynb")
    return next(answer for answer in answers_in(notebook) if answer.name == exercise.name)


def restore_stubs(exercises: Sequence[Exercise]) -> Path:
    """Put one lesson's stubs back in the learner's notebook. Returns the copy kept of it."""
    if home().resolve() == MATERIAL:
        raise CourseError(
            "These notebooks are the course's originals, so only git has their stubs. "
            "`ladder init DIR` makes a copy to work in."
        )
    path = home() / "notebooks" / f"{exercises[0].lesson}.ipynb"
    notebook = read_notebook(path)
    copy = keep_copy(path)
    for exercise in exercises:
        cells = [answer.cell for answer in answers_in(notebook) if answer.name == exercise.name]
        if not cells:
            cells = [nbformat.v4.new_code_cell()]
            notebook.cells += cells
        for cell in cells:
            cell.update(source=stub(exercise).cell.source, outputs=[], execution_count=None)
    write_atomically(path, nbformat.writes(notebook) + "\n")
    return copy
