"""The learner's progress file, and copies of work that is about to be replaced."""

import json
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ladder.course.catalogue import CourseError
from ladder.paths import home

VERSION = 1
_FRESH = {"solved": False, "hints": 0}


def _path() -> Path:
    return home() / ".ladder" / "progress.json"


def _read() -> dict[str, Any]:
    try:
        stored = json.loads(_path().read_bytes())
        if stored["version"] > VERSION:
            raise CourseError(f"{_path()} is from a newer Kernel Ladder: upgrade to use it.")
        for name, record in stored["exercises"].items():
            stored["exercises"][name] = _FRESH | record | {"hints": int(record.get("hints", 0))}
        return stored
    except FileNotFoundError:
        return {"version": VERSION, "exercises": {}}
    except OSError as error:
        raise CourseError(f"Cannot read {_path()}: {error.strerror}.") from None
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise CourseError(
            f"{_path()} is damaged ({error}), and has been left as it is. Mend it, or move it "
            "away and run your exercise cells again: your answers are in the notebooks."
        ) from None


def records() -> dict[str, dict[str, Any]]:
    return _read()["exercises"]


@contextmanager
def editing(name: str) -> Iterator[dict[str, Any]]:
    """One exercise's record, saved afterwards. Other notebooks wait their turn."""
    from filelock import FileLock  # slow to import, and `ladder progress` only reads

    try:
        _path().parent.mkdir(parents=True, exist_ok=True)
        with FileLock(_path().with_suffix(".lock")):
            stored = _read()
            yield stored["exercises"].setdefault(name, dict(_FRESH))
            write_atomically(_path(), json.dumps(stored, indent=1) + "\n")
    except OSError as error:
        raise CourseError(f"Cannot save progress in {_path()}: {error.strerror}.") from None


def write_atomically(path: Path, text: str) -> None:
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".saving-") as folder:
        with (draft := Path(folder, path.name)).open("w", encoding="utf-8") as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)


def keep_copy(path: Path) -> Path:
    (copies := home() / ".ladder" / "copies").mkdir(parents=True, exist_ok=True)
    folder = tempfile.mkdtemp(prefix=time.strftime("%Y-%m-%d_%H%M%S_"), dir=copies)
    return Path(shutil.copy2(path, folder))
