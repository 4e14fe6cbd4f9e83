"""Draws a matrix beside the storage that it is a view of."""

from typing import Any

import torch

from ladder.display import style

MOST_ELEMENTS = 24
CELL_INCHES = 0.46


def draw_views(views: dict[str, torch.Tensor]) -> style.Shown:
    """Each named 2-D view, and where its elements lie. A row has one colour in both."""
    for name, view in views.items():
        if view.dim() != 2 or not 0 < max(view.numel(), len(_storage(view))) <= MOST_ELEMENTS:
            raise ValueError(f"{name} must be a matrix over at most {MOST_ELEMENTS} elements.")
    left = max(view.size(1) for view in views.values()) + 1
    width = left + max(len(_storage(view)) for view in views.values())
    heights = [max(view.size(0), 2) + 1.3 for view in views.values()]
    drawing, axes = style.figure(CELL_INCHES * width, CELL_INCHES * sum(heights))
    axes.set(xlim=(-0.1, width + 0.1), ylim=(sum(heights), 0), aspect="equal")
    axes.set_axis_off()
    for number, (name, view) in enumerate(views.items()):
        _draw_view(axes, name, view, left, top=sum(heights[:number]) + 0.9)
    alt = f"{', '.join(views)}: each matrix on the left, and its place in the storage on the right."
    return style.picture(drawing, alt)


def _storage(view: torch.Tensor) -> list[float]:
    return view.new_empty(0).set_(view.untyped_storage()).tolist()


def _draw_view(axes: Any, name: str, view: torch.Tensor, left: int, top: float) -> None:
    rows, cols = view.shape
    axes.text(0, top - 0.25, name, family="monospace", weight="bold")
    facts = f"shape {(rows, cols)}, strides {view.stride()}, offset {view.storage_offset()}"
    axes.text(left, top - 0.25, facts)
    seen: dict[int, list[tuple[int, int]]] = {}
    for row in range(rows):
        for col in range(cols):
            _draw_cell(axes, col, top + row, view[row, col].item(), row)
            seen.setdefault(int(view[row, col].storage_offset()), []).append((row, col))
    for position, value in enumerate(_storage(view)):
        indices = seen.get(position, [])
        _draw_cell(axes, left + position, top, value, indices[0][0] if indices else None)
        labels = "\n".join(f"{row},{col}" for row, col in indices)
        axes.text(left + position + 0.5, top + 1.12, labels, ha="center", va="top", size=8)


def _draw_cell(axes: Any, x: float, y: float, value: float, row: int | None) -> None:
    from matplotlib.patches import Rectangle

    # The last two digits make the colour pale enough to read black text on.
    fill = style.PAPER if row is None else style.PALETTE[row % len(style.PALETTE)] + "66"
    axes.add_patch(Rectangle((x, y), 1, 1, facecolor=fill, edgecolor=style.GREY))
    ink = style.GREY if row is None else style.INK
    axes.text(x + 0.5, y + 0.5, f"{value:g}", ha="center", va="center", color=ink)
