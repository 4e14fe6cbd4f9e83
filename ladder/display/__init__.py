"""Reports and plots, for the notebook and the terminal."""

from ladder.display.measurements import bars, lines, measured, table
from ladder.display.style import figure, picture

__all__ = ["bars", "figure", "lines", "measured", "picture", "table"]
