"""The loads and stores of a kernel: bounds, races, sectors and banks."""

from ladder.tracing.counts import Launch, Line, Trace, Traffic
from ladder.tracing.recorder import record
from ladder.tracing.results import Fault, Recording, Region, Touch
from ladder.tracing.tracer import trace
from ladder.tracing.variant import traced_variant

__all__ = [
    "Fault",
    "Launch",
    "Line",
    "Recording",
    "Region",
    "Touch",
    "Trace",
    "Traffic",
    "record",
    "trace",
    "traced_variant",
]
