"""Exercises, hints, progress and grading. Importing this does not import torch."""

from ladder.course.catalogue import CourseError
from ladder.course.learner import hint, progress, reset, solution

__all__ = ["CourseError", "hint", "progress", "reset", "solution"]
