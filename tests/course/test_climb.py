"""The CUDA bar is a real GPU's time or absent. The lessons' own asserts cover the CPU bars."""

import pytest
import torch

from ladder.course import CourseError, recorded
from ladder.course.climb import climb
from ladder.display.storage import draw_views

CUDA = "CUDA, packed accessors"


def test_no_cuda_bar_from_the_simulator(monkeypatch):
    monkeypatch.setattr(recorded, "climb_time", lambda: None)
    chart = climb("05")
    assert "C++, accessors" in chart.times
    assert not {CUDA, "C++, threads"} & chart.times.keys()
    assert "There is no CUDA bar" in chart.html


def test_recorded_cuda_bar_names_its_card(monkeypatch):
    monkeypatch.setattr(recorded, "climb_time", lambda: ("<card>", 0.002))
    chart = climb("05")
    assert chart.times[CUDA] == 0.002
    assert "recorded" in chart.html
    assert "&lt;card&gt;" in chart.html


def test_lesson_without_a_bar_is_refused():
    with pytest.raises(CourseError, match="'08'"):
        climb("08")


@pytest.mark.parametrize("view", [torch.ones(3), torch.ones(100, 100)[:2, :2]])
def test_view_that_cannot_be_drawn_is_refused(view):
    with pytest.raises(ValueError, match="mine must be a matrix over at most"):
        draw_views({"mine": view})
