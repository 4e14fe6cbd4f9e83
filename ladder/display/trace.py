"""A trace in the notebook: a table for each launch, then its faults and advice."""

from html import escape

from ladder.display import style
from ladder.tracing import Launch, Trace

MOST_LAUNCHES = 8


def html(trace: Trace) -> str:
    parts = [style.muted("Traced on the simulator. These are counts, not times.")]
    for launch in trace.launches[:MOST_LAUNCHES]:
        table = style.grid(Launch.HEADINGS, launch.rows())
        parts.append(f"<div><b>{escape(launch.title)}</b></div>{table}")
    if more := len(trace.launches[MOST_LAUNCHES:]):
        parts.append(style.muted(f"{more} more launches are in trace.launches."))
    parts += [style.panel(style.pre(str(fault)), style.RED) for fault in trace.faults]
    parts += [style.panel(style.pre(str(advice)), style.ORANGE) for advice in trace.advice]
    return style.panel("".join(parts), style.RED if trace.faults else style.BLUE)


def plain(trace: Trace) -> str:
    """Leaves out the counts: another compiler may keep other values in registers."""
    kernels = ", ".join(dict.fromkeys(launch.kernel for launch in trace.launches)) or "no launch"
    kinds = sorted({fault.kind for fault in trace.faults + trace.advice})
    return f"[Trace of {kernels}{': ' * bool(kinds)}{', '.join(kinds)}]"
