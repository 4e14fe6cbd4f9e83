"""Writes a class's marks as a table, CSV, JUnit XML or HTML. Learners' text stays text in each."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import astuple
from pathlib import Path
from typing import TYPE_CHECKING
from xml.etree import ElementTree

from ladder.display import style, terminal

if TYPE_CHECKING:
    from ladder.course.grading import Mark

HEADER = ("notebook", "exercise", "status", "kind", "message")
_JUNIT_TAGS = {"inconclusive": "skipped", "unreadable": "error"}


def _fields(mark: "Mark") -> list[str]:
    """Without the control characters that XML forbids and a terminal would obey."""
    unsafe = "[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]"
    return [re.sub(unsafe, "\ufffd", field) for field in astuple(mark)]


def print_table(marks: Sequence["Mark"]) -> None:
    rows = [(n, e, status, kind or message) for n, e, status, kind, message in map(_fields, marks)]
    terminal.print_table(("notebook", "exercise", "status", "why"), rows)
    print(", ".join(f"{n} {status}" for status, n in Counter(m.status for m in marks).items()))


def write_csv(marks: Sequence["Mark"], path: Path) -> None:
    with path.open("w", newline="", encoding="utf-8-sig") as file:
        writer = csv.writer(file)
        writer.writerow(HEADER)
        for row in map(_fields, marks):
            # A spreadsheet would run a cell that starts like a formula.
            writer.writerow("'" + cell if re.match(r"\s*[=+\-@]", cell) else cell for cell in row)


def write_junit(marks: Sequence["Mark"], path: Path) -> None:
    root = ElementTree.Element("testsuites")
    suites: dict[str, ElementTree.Element] = {}
    for notebook, exercise, status, kind, message in map(_fields, marks):
        if notebook not in suites:
            suites[notebook] = ElementTree.SubElement(root, "testsuite", name=notebook)
        names = {"classname": notebook, "name": exercise or "notebook"}
        case = ElementTree.SubElement(suites[notebook], "testcase", names)
        if status != "solved":
            tag = _JUNIT_TAGS.get(status, "failure")
            ElementTree.SubElement(case, tag, message=kind or status).text = message
    totals = {"tests": "testcase", "failures": "*/failure", "errors": "*/error"}
    for suite in root:
        for total, query in (totals | {"skipped": "*/skipped"}).items():
            suite.set(total, str(len(suite.findall(query))))
    ElementTree.indent(root)
    ElementTree.ElementTree(root).write(path, encoding="utf-8", xml_declaration=True)


def write_html(marks: Sequence["Mark"], path: Path) -> None:
    look = "body{font-family:sans-serif}td,th{padding:4px 10px;white-space:pre-wrap}"
    head = f'<!doctype html><meta charset="utf-8"><title>Marks</title><style>{look}</style>'
    path.write_text(head + style.grid(HEADER, map(_fields, marks)), encoding="utf-8")
