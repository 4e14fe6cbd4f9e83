"""Verdicts, hints, progress and builds in a notebook."""

from collections.abc import Callable
from html import escape
from typing import TYPE_CHECKING, Any

from ladder.display import style

if TYPE_CHECKING:
    from ladder.compiler import Module
    from ladder.course.attempt import Verdict
    from ladder.course.learner import Hints, Progress

_LOOKS = {
    "solved": ("✓", style.GREEN),
    "inconclusive": ("?", style.SKY),
    "not solved yet": ("○", style.ORANGE),
}


def verdict_plain(verdict: "Verdict") -> str:
    # Whether a slow answer is too slow or inconclusive depends on the machine.
    return f"{verdict.exercise.name}: {'solved' if verdict.kind == 'solved' else 'not solved yet'}"


def verdict_html(verdict: "Verdict", render: Callable[[Any], str]) -> str:
    name = verdict.exercise.name
    mark, colour = _LOOKS[verdict.status]
    parts = [f"<b>{mark} {name}: {verdict.status}</b>"]
    if verdict.kind == "build-error":
        parts.append(style.pre(verdict.message))
    elif verdict.message:
        parts.append(_paragraphs(verdict.message))
    for item in verdict.evidence:
        if isinstance(item, str):
            parts.append(style.folded("Everything that was printed", style.pre(item)))
        elif getattr(item, "ok", False) and not item.advice and verdict.kind != "refused":
            parts.append(style.folded("The checker passed it", render(item)))
        else:
            parts.append(render(item))
    following = {
        "solved": f'Compare with `ladder.solution("{name}")`.',
        "inconclusive": "Run the cell again when the machine is quiet.",
        "not solved yet": f'For a nudge, run `ladder.hint("{name}")`.',
    }
    return style.panel("".join([*parts, _paragraphs(following[verdict.status])]), colour)


def _paragraphs(text: str) -> str:
    return f'<div style="white-space:pre-wrap">{style.prose(text)}</div>'


def hints_html(hints: "Hints") -> str:
    parts = (f"<b>{label}</b>{_paragraphs(text)}" for label, text in hints.numbered)
    return "".join(style.panel(part, style.BLUE) for part in parts)


def progress_html(progress: "Progress") -> str:
    table = style.grid(("Lesson", "Solved", "Still to do"), progress.rows())
    return f"{table}<p>{escape(progress.summary)}</p>"


def module_html(module: "Module") -> str:
    names = ", ".join(f"`{name}`" for name in module.exports) or "a module that registers nothing"
    return style.panel(style.prose(f"Built {names}, for {module.runs_on}."), style.GREEN)
