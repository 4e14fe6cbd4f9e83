"""A race in a notebook: a bar for each contender, with its spread."""

from html import escape

from ladder.display.style import BLUE, GREEN, GREY, ORANGE, muted, panel
from ladder.timing.results import Race, format_seconds

BAR_PIXELS = 220


def plain(race: Race) -> str:
    return f"[Race: {', '.join(race)}]"


def html(race: Race) -> str:
    real = [timing.median for timing in race.values() if timing.backend != "simulator"]
    rows = "".join(_row(race, name, max(real, default=0)) for name in race)
    table = f'<table style="margin:0"><tbody>{rows}</tbody></table>'
    legend = f"Median time a call; half of the samples lie within the ± range; {race.conditions}."
    return panel(table + muted(legend), ORANGE if race.noisy else GREY)


def _row(race: Race, name: str, longest: float) -> str:
    timing, bar = race[name], ""
    if timing.backend != "simulator":
        colour = GREEN if name == race.fastest else BLUE
        width = max(round(BAR_PIXELS * timing.median / longest), 1)
        bar = f'<div style="width:{width}px;height:12px;background-color:{colour}"></div>'
    cells = [
        ("left", escape(name)),
        ("right", format_seconds(timing.median)),
        ("left", muted(f"±{timing.spread / 2:.0%}")),
        ("left", bar),
        ("left", escape(race.remark(name))),
    ]
    line = "".join(
        f'<td style="text-align:{side};white-space:nowrap">{cell}</td>' for side, cell in cells
    )
    return f'<tr style="background-color:transparent">{line}</tr>'
