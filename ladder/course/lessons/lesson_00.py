"""The warm-up exercise of lesson 00."""

import torch

from ladder.course.tasks import Function, between

fahrenheit = Function(
    lambda celsius: celsius * 1.8 + 32,
    lambda: [(30 * torch.randn(count),) for count in (3, between(20, 200), 0)],
    may_refuse=["dtype"],
)
