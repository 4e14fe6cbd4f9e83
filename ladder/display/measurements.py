"""Shows what a lesson measured. The numbers go in HTML only, as they differ between machines."""

from collections.abc import Iterable, Mapping, Sequence

from ladder.display import style
from ladder.display.style import Shown


def measured(text: str) -> Shown:
    return Shown(style.panel(style.prose(text), style.BLUE), "[Measured on this machine]")


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> Shown:
    cells = [[number(cell) if isinstance(cell, float) else cell for cell in row] for row in rows]
    return Shown(style.grid(header, cells), f"[Table: {', '.join(header)}]")


def number(value: float) -> str:
    """Three significant digits, with no exponent at everyday sizes."""
    return f"{float(f'{value:.3g}'):,.12g}"


def bars(
    values: Mapping[str, float], unit: str, alt: str, log: bool = False, highlight: str = ""
) -> Shown:
    drawing, axes = style.figure(height=0.9 + 0.38 * len(values))
    colours = [style.ORANGE if name == highlight else style.BLUE for name in values]
    drawn = axes.barh(list(values), list(values.values()), color=colours, log=log, height=0.65)
    axes.bar_label(drawn, [number(value) for value in values.values()], padding=4)
    axes.invert_yaxis()
    axes.margins(x=0.14)
    axes.set_xlabel(unit + " (log scale)" * log)
    return style.picture(drawing, alt)


def lines(
    x: Sequence[float],
    series: Mapping[str, Sequence[float]],
    x_label: str,
    y_label: str,
    alt: str,
    log: str = "",
    marks: Mapping[str, float] | None = None,
) -> Shown:
    """Lines labelled at their ends. `log` is "x", "y" or "xy"; `marks` names points along x."""
    drawing, axes = style.figure(height=3.6)
    axes.set(xlabel=x_label, ylabel=y_label)
    axes.set(**{f"{axis}scale": "log" for axis in log})
    drawn = [axes.plot(x, y, marker="o", ms=4, label=name)[0] for name, y in series.items()]
    if "y" not in log:
        axes.set_ylim(bottom=0)
    if len(x) <= 8 and not log:
        axes.set_xticks(x)
    to_fraction = axes.transScale + axes.transLimits
    axes.autoscale_view()
    floor = 0.04  # clear of the axis
    for line in sorted(drawn, key=lambda line: line.get_ydata()[-1]):
        height = max(floor, to_fraction.transform(line.get_xydata()[-1])[1])
        floor = height + 0.07  # keeps labels apart where lines end together
        where = {"transform": axes.transAxes, "va": "center"}
        axes.text(0.98, height, line.get_label(), color=line.get_color(), weight="bold", **where)
    for name, position in (marks or {}).items():
        axes.axvline(position, color=style.GREY, linestyle=":")
        axes.text(position, 1.01, name, ha="center", transform=axes.get_xaxis_transform())
    return style.picture(drawing, alt)
