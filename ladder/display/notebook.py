"""Teaches IPython to show the toolkit's results, and what the toolkit is busy with."""

import os
import pkgutil
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from html import escape
from typing import Any

from IPython.display import DisplayHandle

from ladder.display import course, style


def _late(name: str) -> Callable[[Any], str]:
    return lambda result: pkgutil.resolve_name(name)(result)


def _views(module: str) -> tuple[Callable[[Any], str], Callable[[Any], str]]:
    return _late(f"ladder.display.{module}:plain"), _late(f"ladder.display.{module}:html")


def _html(result: Any) -> str:
    return _VIEWS[f"{type(result).__module__}.{type(result).__name__}"][1](result)


def _stub_html(stub: Any) -> str:
    return style.panel(style.prose(f"A fresh `{stub.name}` is below. Your own cell is untouched."))


# By name, so that a notebook imports only the parts that it uses.
_VIEWS: dict[str, tuple[Callable[[Any], str], Callable[[Any], str]]] = {
    "ladder.checking.report.Report": _views("report"),
    "ladder.timing.results.Race": _views("race"),
    "ladder.tracing.counts.Trace": _views("trace"),
    "ladder.compiler.module.Module": (repr, course.module_html),
    "ladder.course.attempt.Verdict": (
        course.verdict_plain,
        lambda v: course.verdict_html(v, _html),
    ),
    "ladder.course.learner.Hints": (str, course.hints_html),
    "ladder.course.learner.Progress": (lambda _: "[Your progress]", course.progress_html),
    "ladder.course.learner.Stub": (str, _stub_html),
    "ladder.diagnostics.Diagnosis": (
        lambda _: "[This machine's set-up]",
        lambda diagnosis: style.grid(diagnosis.HEADER, diagnosis.rows()),
    ),
}


def register_views(shell: Any) -> None:
    formatters = shell.display_formatter.formatters
    for name, (plain, html) in _VIEWS.items():
        formatters["text/html"].for_type(name, html)
        formatters["text/plain"].for_type(name, lambda item, p, _, plain=plain: p.text(plain(item)))
    formatters["text/markdown"].for_type(
        "ladder.course.learner.Stub", lambda stub: shell.set_next_input(stub.cell)
    )


_busy: list[str] = []
_handle = DisplayHandle()


@contextmanager
def progress_bar(description: str) -> Iterator[None]:
    """One moving bar a cell, gone when the work is. LADDER_QUIET=1 hides it, as nbval needs."""
    global _handle
    if os.environ.get("LADDER_QUIET") or threading.current_thread() is not threading.main_thread():
        yield
        return
    if not _busy:
        _handle = DisplayHandle()
        _handle.display({"text/plain": ""}, raw=True)
    _busy.append(description)
    try:
        _redraw()
        yield
    finally:
        _busy.pop()
        _redraw()


def _redraw() -> None:
    if _busy:
        text = " · ".join(_busy[-2:]) + "…"
        bar = f'<progress style="width:6em"></progress> {escape(text)}'
        _handle.update({"text/html": bar, "text/plain": text}, raw=True)
    else:
        _handle.update({"text/plain": ""}, raw=True)
