"""Runs suites, prints their rows, and rewrites their tables in a Markdown page."""

import multiprocessing
import re
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from pathlib import Path

from ladder import activity
from ladder.bench import SUITES, Row
from ladder.course import CourseError
from ladder.display import terminal
from ladder.display.measurements import number
from ladder.timing import format_seconds

HEADER = ("Case", "Ours", "Peer", "Theirs", "Ratio", "Target")


def run(suites: Sequence[str], page: Path | None) -> bool:
    """Whether every target was met."""
    if unknown := set(suites) - set(SUITES):
        raise CourseError(f"There is no suite {unknown.pop()!r}. Choose from {', '.join(SUITES)}.")
    missed = 0
    for suite in suites or SUITES:
        # A process each, so that one suite's thread pools and memory do not slow the next.
        fresh = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
        with activity.doing(f"Measuring {suite}"), fresh:
            rows = fresh.submit(_measure, suite).result()
        print(f"{suite}{'' if rows else ': nothing to measure on this machine'}", flush=True)
        if rows:
            terminal.print_table(HEADER, map(_cells, rows))
        if rows and page:
            _rewrite(page, suite, rows)
        missed += sum(row.missed for row in rows)
    print(f"Targets missed: {missed}")
    return not missed


def _measure(suite: str) -> list[Row]:
    return list(import_module(f"ladder.bench.{suite}").rows())


def _cells(row: Row) -> tuple[str, ...]:
    def amount(value: float) -> str:
        return format_seconds(value) if row.unit == "s" else f"{number(value)} {row.unit}"

    target = "" if row.target is None else f"{row.target:.3g}× {'MISSED' if row.missed else 'met'}"
    return row.case, amount(row.ours), row.peer, amount(row.theirs), f"{number(row.ratio)}×", target


def _rewrite(page: Path, suite: str, rows: list[Row]) -> None:
    lines = [HEADER, ("---", "--:", "---", "--:", "--:", "---"), *map(_cells, rows)]
    table = "\n".join(f"| {' | '.join(line)} |" for line in lines)
    section = f"<!-- {suite} -->\n{table}\n<!-- end -->"
    text = page.read_text(encoding="utf-8") if page.exists() else ""
    text, count = re.subn(rf"<!-- {suite} -->.*?<!-- end -->", lambda _: section, text, flags=re.S)
    page.write_text(text if count else f"{text}\n## {suite}\n\n{section}\n", encoding="utf-8")
