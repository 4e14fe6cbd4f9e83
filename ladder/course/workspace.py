"""Lays out a learner's copy of the course, and opens JupyterLab on it."""

import os
import shutil
import sys
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import NoReturn

from ladder.course.catalogue import CourseError
from ladder.paths import FIRST_LESSON, MATERIAL


def lay_out(folder: Path) -> tuple[list[Path], list[Path]]:
    """Copy in what is missing. Returns the files added, and those kept although they differ."""
    added, kept = [], []
    (folder / ".ladder").mkdir(parents=True, exist_ok=True)
    for original in sorted([*MATERIAL.glob("notebooks/*.ipynb"), *MATERIAL.glob("kernels/**/*")]):
        copy = folder / original.relative_to(MATERIAL)
        if original.is_dir() or "__pycache__" in original.parts:
            continue
        if not os.path.lexists(copy):
            copy.parent.mkdir(parents=True, exist_ok=True)
            added.append(shutil.copyfile(original, copy))
        elif not copy.is_file() or copy.read_bytes() != original.read_bytes():
            kept.append(copy)
    return added, kept


def open_lab(folder: Path, options: Sequence[str]) -> NoReturn:
    if not (folder / FIRST_LESSON).exists():
        raise CourseError(f"There is no course in {folder}. `ladder init DIR` lays one out.")
    if not find_spec("jupyterlab"):
        raise CourseError("JupyterLab is not installed: pip install jupyterlab")
    os.chdir(folder)
    start = [f"--LabApp.default_url=/lab/tree/{FIRST_LESSON}", "--ServerApp.root_dir=."]
    as_root = ["--allow-root"] * (os.geteuid() == 0)  # as in a container; the token stays on
    command = [sys.executable, "-Pm", "jupyterlab", "--ip=127.0.0.1", *start, *as_root, *options]
    os.execv(sys.executable, command)
