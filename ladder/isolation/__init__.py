"""Runs a call in a process that may die. It guards against mistakes, and is not a sandbox."""

from ladder.isolation.child import note
from ladder.isolation.outcome import KernelFailure, Limits, Outcome
from ladder.isolation.parent import run, warm
from ladder.isolation.transport import recipes_in

__all__ = ["KernelFailure", "Limits", "Outcome", "note", "recipes_in", "run", "warm"]
