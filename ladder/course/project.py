"""Writes the project that `ladder new` starts a learner's own operator from."""

import importlib.util
import keyword
import re
import shutil
import sys
from pathlib import Path

from ladder.course.catalogue import CourseError

TEMPLATE = Path(__file__).with_name("template")
PLACEHOLDER = "my_operator"
# The project's own scripts would hide such a package, and torch.ops.X.name is a string.
RESERVED = {"name", *(path.stem for path in TEMPLATE.glob("*.py"))}


def create_project(name: str, parent: Path) -> Path:
    """Make the folder `parent/name`. `name` is also that of the package and of its operator."""
    if not re.fullmatch(r"[A-Za-z](\w{0,62}[A-Za-z0-9])?", name, re.ASCII):
        raise CourseError(
            f"{name!r} cannot name a package and an operator. Use up to 64 ASCII letters, digits "
            "and inner underscores, starting with a letter, as in running_max."
        )
    project = parent / name
    if project.exists():
        raise CourseError(f"{project} exists already. Choose another name, or move it away.")
    if clash := _clash(name):
        raise CourseError(f"{name!r} is {clash}. Choose another name, such as my_{name}.")
    try:
        project.mkdir(parents=True)
        try:
            _copy_template(name, project)
        except BaseException:  # half a project would block the next try
            shutil.rmtree(project)
            raise
    except OSError as error:
        raise CourseError(f"Cannot write {project}: {error.strerror}.") from None
    return project


def _clash(name: str) -> str | None:
    if keyword.iskeyword(name):
        return "a Python keyword"
    if name in RESERVED:
        return "a name that the project uses for something else"
    if name in sys.stdlib_module_names or getattr(importlib.util.find_spec(name), "origin", None):
        return "a module that Python can import already"
    return None


def _copy_template(name: str, project: Path) -> None:
    for source in TEMPLATE.rglob("*"):
        if source.is_file() and source.suffix != ".pyc":
            target = project / str(source.relative_to(TEMPLATE)).replace(PLACEHOLDER, name)
            target.parent.mkdir(parents=True, exist_ok=True)
            text = source.read_text(encoding="utf-8")
            target.write_text(text.replace(PLACEHOLDER, name), encoding="utf-8")
