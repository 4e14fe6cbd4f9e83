import json
import subprocess
import sys

import nbformat
import pytest

import ladder
from ladder.cli import main
from ladder.course import CourseError, catalogue, cells, records
from ladder.paths import MATERIAL, home

FIRST, SECOND = catalogue.select("01")[:2]
# The first released format. Every later release must open it.
VERSION_1 = {"version": 1, "exercises": {FIRST.name: {"solved": True, "hints": 2}}}


def store(content):
    path = home() / ".ladder/progress.json"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content))
    return path


def test_a_version_1_file_opens_and_what_it_does_not_know_is_kept():
    unknown = {"an_exercise_from_elsewhere": {"solved": True, "hints": 0, "more": 1}}
    path = store(VERSION_1 | {"exercises": VERSION_1["exercises"] | unknown})
    assert ladder.progress().solved == {FIRST.name}
    assert ladder.hint(FIRST.name).count == 3
    assert json.loads(path.read_text())["exercises"].items() >= unknown.items()


@pytest.mark.parametrize(
    ("content", "said"),
    [("{", "damaged"), ("[]", "damaged"), ('{"version": 2, "exercises": {}}', "newer")],
)
def test_a_file_that_cannot_be_understood_is_left_alone(content, said):
    path = store(content)
    with pytest.raises(CourseError, match=said):
        ladder.hint(FIRST.name)
    assert path.read_text() == content


def test_hints_come_one_at_a_time():
    shown = [str(ladder.hint(FIRST.name)) for _ in range(4)]
    assert [sum(hint.strip() in text for hint in FIRST.hints) for text in shown] == [1, 2, 3, 3]


def test_writers_in_several_processes_lose_nothing():
    script = """
from ladder.course import records
for _ in range(25):
    with records.editing("shared") as record:
        record["hints"] += 1
"""
    writers = [subprocess.Popen([sys.executable, "-c", script]) for _ in range(3)]
    assert [writer.wait() for writer in writers] == [0, 0, 0]
    assert records.records()["shared"]["hints"] == 75


def test_a_misspelt_name_gets_a_suggestion(capsys):
    assert main(["solution", FIRST.name + "x"]) == 2
    assert f"Did you mean {FIRST.name!r}" in capsys.readouterr().err


def test_reset_restores_one_stub_and_keeps_a_copy_and_init_overwrites_nothing():
    assert main(["init", str(home())]) == 0
    path = home() / "notebooks" / f"{FIRST.lesson}.ipynb"
    notebook = nbformat.read(path, 4)
    for answer in cells.answers_in(notebook):
        answer.cell.source = answer.header + "my own work"
    nbformat.write(notebook, path)
    edited = path.read_bytes()
    store(VERSION_1)

    assert main(["init", str(home())]) == 0
    assert path.read_bytes() == edited

    assert main(["reset", FIRST.name]) == 0
    bodies = {answer.name: answer.body for answer in cells.answers_in(nbformat.read(path, 4))}
    assert (bodies[FIRST.name], bodies[SECOND.name]) == (cells.stub(FIRST).body, "my own work")
    assert [copy.read_bytes() for copy in home().glob(".ladder/copies/*/*")] == [edited]
    assert not ladder.progress().solved


def test_the_originals_are_never_reset(monkeypatch):
    monkeypatch.setenv("LADDER_HOME", str(MATERIAL))
    with pytest.raises(CourseError, match="originals"):
        cells.restore_stubs([FIRST])


def test_the_course_is_found_from_inside_it_and_from_just_outside(tmp_path, monkeypatch):
    monkeypatch.delenv("LADDER_HOME")
    main(["init", str(course := tmp_path / "course")])
    for folder in (tmp_path, course, course / "notebooks"):
        monkeypatch.chdir(folder)
        assert home() == course


def test_the_quick_commands_do_not_import_torch():
    script = """
import sys
from ladder.cli import main
for command in ("progress", "hint", "solution"):
    main([command])
assert "torch" not in sys.modules
"""
    assert "Hint 1 of 3" in subprocess.check_output([sys.executable, "-c", script], text=True)
