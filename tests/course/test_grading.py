import csv
import json
from xml.etree import ElementTree

import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

import ladder
from ladder.cli import main
from ladder.course import catalogue, cells
from ladder.course.attempt import Attempt
from ladder.course.grading import grade

(WARM_UP,) = catalogue.select("00")
STUB = cells.stub(WARM_UP)
SOLVED = STUB.header + WARM_UP.solution.read_text()
PREDICTION = next(e for e in catalogue.select("01") if e.kind == "predict")


def notebook(*sources):
    return new_notebook(cells=[new_markdown_cell(SOLVED), *map(new_code_cell, sources)])


def save(path, content):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
    return path


def statuses(marks):
    return [mark.status for mark in marks]


def test_notebooks_from_every_editor_grade_the_same_and_equal_cells_run_once(tmp_path, monkeypatch):
    colab = notebook("#@title My answer\n" + SOLVED) | {"nbformat_minor": 0}
    for cell in colab["cells"]:
        cell["metadata"] = {"id": cell.pop("id")}
        cell["source"] = cell["source"].splitlines(keepends=True)
    windows = json.dumps(notebook(SOLVED.replace("\n", "\r\n")), indent=1).replace("\n", "\r\n")
    versions = [
        notebook(SOLVED),
        colab,
        windows.encode("utf-8-sig"),
        notebook("raise SystemExit", "\n" + SOLVED + "\n\n", STUB.cell.source),
        notebook(STUB.cell.source, SOLVED, SOLVED),
    ]
    for number, version in enumerate(versions):
        save(tmp_path / f"{number}.ipynb", version)
    save(tmp_path / ".ipynb_checkpoints/0.ipynb", b"stale")
    judged, judge = [], Attempt.judge
    monkeypatch.setattr(Attempt, "judge", lambda self: judged.append(self) or judge(self))
    assert statuses(grade([tmp_path])) == ["solved"] * len(versions)
    assert len(judged) == 2
    assert not ladder.progress().solved


def test_a_stored_output_is_not_believed_and_a_deleted_cell_is_missing(tmp_path):
    forged = notebook(STUB.cell.source)
    forged.cells[1].outputs = [new_output("stream", text=f"{WARM_UP.name}: solved")]
    paths = [save(tmp_path / "a.ipynb", forged), save(tmp_path / "00_start.ipynb", notebook())]
    assert statuses(grade(paths)) == ["not solved yet", "missing"]


@pytest.mark.parametrize(
    "broken",
    [b"", b'{"cells": [', b"[1]", b"\xff\x00", b'{"nbformat": 4, "cells": [{}]}', notebook()],
)
def test_a_broken_notebook_is_named_and_the_rest_go_on(tmp_path, broken):
    paths = [save(tmp_path / "broken.ipynb", broken), tmp_path / "absent.ipynb"]
    marks = grade([*paths, save(tmp_path / "good.ipynb", notebook(SOLVED))])
    assert statuses(marks) == ["unreadable", "unreadable", "solved"]
    assert "broken.ipynb" in marks[0].message


@pytest.mark.parametrize(
    "body", ["{} = 5", "def {}(*_): return 1j", "def {}(*_): return (x for x in [])"]
)
def test_a_strange_answer_is_a_mark_and_not_the_end_of_grading(tmp_path, body):
    cell = f"%%exercise {PREDICTION.name}\n{body.format(PREDICTION.name)}"
    marks = grade([save(tmp_path / "a.ipynb", notebook(cell))])
    assert [mark.status for mark in marks if mark.exercise == PREDICTION.name] == ["not solved yet"]


def test_learners_text_stays_text_in_every_report(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    cell = f"%%exercise {PREDICTION.name}\nraise ValueError('<script>\\x1b[2J\\x00')"
    save(tmp_path / "=1+1[red].ipynb", notebook(cell))
    assert main(["grade", ".", "--csv", "m.csv", "--junit", "m.xml", "--html", "m.html"]) == 1
    assert "=1+1[red].ipynb" in capsys.readouterr().out

    with open("m.csv", encoding="utf-8-sig") as file:
        row = next(row for row in csv.DictReader(file) if row["exercise"] == PREDICTION.name)
    assert (row["notebook"], row["kind"]) == ("'=1+1[red].ipynb", "error")
    assert row["message"] == "Line 2 raised ValueError: <script>\ufffd[2J\ufffd"
    suite = ElementTree.parse("m.xml").find("testsuite")
    assert suite.get("tests") == suite.get("failures") == str(len(catalogue.select("01")))
    assert "&lt;script&gt;" in (page := (tmp_path / "m.html").read_text()) and "<script" not in page


def test_the_exit_code_is_zero_only_when_all_is_solved_and_no_notebook_is_overwritten(tmp_path):
    path = save(tmp_path / "mine.ipynb", notebook(SOLVED))
    before = path.read_bytes()
    assert main(["grade", str(path)]) == 0
    assert main(["grade", "--csv", str(path), str(tmp_path)]) == 2
    assert path.read_bytes() == before
