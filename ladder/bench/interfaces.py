"""How long a learner or an instructor waits at the command line."""

import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from ladder.bench import Row
from ladder.course import catalogue
from ladder.paths import MATERIAL


def _seconds(folder: str, *arguments: str, repeats: int = 5) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        command = [sys.executable, "-m", "ladder", *arguments]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        assert not done.stderr, done.stderr
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        for command, target in (("--help", 1), ("progress", 1), ("hint", None)):
            yield Row(f"ladder {command}", _seconds(folder, command), "limit", 0.3, target)
        notebook = MATERIAL / "notebooks" / f"{catalogue.select('03')[0].lesson}.ipynb"
        for learner in range(30):
            Path(folder, f"{learner}.ipynb").write_bytes(notebook.read_bytes())
        _seconds(folder, "grade", "0.ipynb", repeats=1)  # compiles
        one, everyone = (_seconds(folder, "grade", path, repeats=3) for path in ("0.ipynb", "."))
        yield Row("grading 30 notebooks with the same cells", everyone, "grading one", one, 0.8)
