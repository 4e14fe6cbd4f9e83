"""A check's report in a notebook."""

from html import escape

from ladder.checking import Finding, Report
from ladder.display import style

COLOURS = {"passed": style.GREEN, "failed": style.RED, "refused": style.RED}


def plain(report: Report) -> str:
    """The verdict, kinds and lines. An endless loop is stopped at no line in particular."""
    kinds = [
        f"{finding.kind} at line {finding.line}"
        if finding.line and finding.kind != "timeout"
        else finding.kind
        for finding in report.findings
    ]
    return report.headline + (f": {', '.join(kinds)}" if kinds else "")


def html(report: Report) -> str:
    parts = [_finding(finding, "✗") for finding in report.findings]
    parts = parts or [f"<b>{escape(report.headline)}</b>"]
    parts += [style.panel(_finding(advice, "Advice,"), style.ORANGE) for advice in report.advice]
    if report.output:
        parts.append(style.folded("What it printed", style.pre(report.output)))
    lines = (f"{title}: {line}" for title, line in report.coverage.items())
    parts.append(f'<div style="font-size:90%">{"<br>".join(map(style.muted, lines))}</div>')
    colour = COLOURS.get(report.verdict, style.GREY)
    return style.panel("".join(f'<div style="margin:6px 0">{p}</div>' for p in parts), colour)


def _finding(finding: Finding, mark: str) -> str:
    blocks = [finding.example, finding.evidence, finding.quoted]
    title = f"<b>{mark} {escape(finding.kind)}</b>: {escape(finding.message)}"
    return (
        title + "".join(map(style.pre, filter(None, blocks))) + f"<div>{escape(finding.hint)}</div>"
    )
