import subprocess
import sys

import pytest

from ladder.course import CourseError, project
from ladder.course.project import PLACEHOLDER, create_project


def test_the_name_is_filled_in_everywhere(tmp_path):
    folder = create_project("running_max", tmp_path / "not yet there")
    files = [path for path in folder.rglob("*") if path.is_file()]
    assert folder / "src/running_max/__init__.py" in files
    assert folder / ".gitignore" in files
    assert not [path for path in files if PLACEHOLDER in f"{path}{path.read_text()}"]


@pytest.mark.parametrize(
    "name, cause",
    [
        *[(name, "cannot name") for name in ("", "2d", "a-b", "../up", "é", "_a", "a_", "a\n")],
        ("a" * 65, "cannot name"),
        ("lambda", "keyword"),
        *[(name, "import already") for name in ("torch", "ladder", "json", "winreg")],
        *[(name, "something else") for name in ("name", "check")],
    ],
)
def test_a_bad_name_is_refused_and_nothing_is_written(tmp_path, name, cause):
    with pytest.raises(CourseError, match=cause):
        create_project(name, tmp_path / "parent")
    assert not list(tmp_path.iterdir())


def test_an_existing_folder_is_left_alone(tmp_path):
    kernel = create_project("mine", tmp_path) / "csrc/kernel.cpp"
    kernel.write_text("my work")
    with pytest.raises(CourseError, match="exists already"):
        create_project("mine", tmp_path)
    assert kernel.read_text() == "my work"


def test_a_full_disk_leaves_no_half_project(tmp_path, monkeypatch):
    def full(*args, **kwargs):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(project.Path, "write_text", full)
    with pytest.raises(CourseError, match="No space left"):
        create_project("mine", tmp_path)
    assert not list(tmp_path.iterdir())


def test_torch_is_not_imported(tmp_path):
    script = (
        "import pathlib, sys; from ladder.course.project import create_project; "
        "create_project('mine', pathlib.Path()); sys.exit('torch' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
