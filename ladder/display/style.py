"""Colours, HTML pieces and figures that read well on light and dark pages."""

import base64
import io
from collections.abc import Iterable, Sequence
from html import escape
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Okabe and Ito's palette, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, RED, PURPLE, SKY = (
    "#0072B2",
    "#E69F00",
    "#009E73",
    "#D55E00",
    "#CC79A7",
    "#56B4E9",
)
PALETTE = (BLUE, ORANGE, GREEN, RED, PURPLE, SKY)
GREY = "#808080"
# Figures carry their own paper, because a picture cannot follow the page's theme.
PAPER, INK = "#FFFFFF", "#222222"


def panel(body: str, colour: str = GREY) -> str:
    """`body` is HTML; text keeps the page's own colour."""
    style = f"border-left:4px solid {colour};padding:6px 12px;margin:4px 0;line-height:1.5"
    return f'<div style="{style};background-color:rgba(128,128,128,0.08)">{body}</div>'


def pre(text: str) -> str:
    style = "margin:6px 0;padding:0;white-space:pre-wrap;word-break:normal;background:none"
    return f'<pre style="{style};font-family:monospace">{escape(text)}</pre>'


def muted(text: str) -> str:
    return f'<span style="color:{GREY}">{escape(text)}</span>'


def folded(summary: str, body: str) -> str:
    return f"<details><summary>{escape(summary)}</summary>{body}</details>"


def prose(text: str) -> str:
    """Text in which `backticks` mark code."""
    pieces = escape(text).split("`")
    return "".join(f"<code>{piece}</code>" if n % 2 else piece for n, piece in enumerate(pieces))


def grid(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """An HTML table of text. A column whose cells start with digits is aligned right."""
    cells = [[str(cell) for cell in row] for row in rows]
    numeric = [any(row[n][:1].isdigit() for row in cells) and n > 0 for n in range(len(header))]

    def line(tag: str, row: Sequence[str]) -> str:
        sides = ("right" if flag else "left" for flag in numeric)
        pairs = zip(sides, row, strict=True)
        return "".join(f'<{tag} style="text-align:{s}">{escape(c)}</{tag}>' for s, c in pairs)

    body = "".join(f"<tr>{line('td', row)}</tr>" for row in cells)
    head = f"<thead><tr>{line('th', header)}</tr></thead>"
    return f'<table style="margin-left:0">{head}<tbody>{body}</tbody></table>'


def figure(width: float = 7.5, height: float = 3.2, **grid_shape: Any) -> tuple["Figure", Any]:
    """A figure and its axes, as `plt.subplots` gives, without pyplot's global state."""
    from matplotlib.figure import Figure

    drawing = Figure(figsize=(width, height), facecolor=PAPER, layout="constrained")
    axes = drawing.subplots(**grid_shape)
    for each in drawing.axes:
        each.spines[["top", "right"]].set_visible(False)
        each.set_prop_cycle(color=PALETTE)
    return drawing, axes


def png(drawing: "Figure") -> bytes:
    stream = io.BytesIO()
    drawing.savefig(stream, format="png", dpi=110, metadata={"Software": None})
    return stream.getvalue()


def image(drawing: "Figure", alt: str) -> str:
    source = "data:image/png;base64," + base64.b64encode(png(drawing)).decode()
    return f'<img src="{source}" alt="{escape(alt)}" style="max-width:100%;border-radius:4px">'


class Shown:
    """HTML for the reader, with a caption that is the same on every machine."""

    def __init__(self, html: str, caption: str) -> None:
        self.html, self.caption = html, caption

    def _repr_html_(self) -> str:
        return self.html

    def __repr__(self) -> str:
        return self.caption


def picture(drawing: "Figure", alt: str) -> Shown:
    """`alt` says what the picture shows, in words that hold on any machine."""
    return Shown(image(drawing, alt), f"[Picture: {alt}]")
