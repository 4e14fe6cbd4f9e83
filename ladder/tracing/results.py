"""What a recording found. Plain data, so that it can leave the process that made it."""

from dataclasses import dataclass, field

from ladder.compiler import Place


@dataclass(frozen=True)
class Fault:
    """A mistake, or a piece of advice. A race has the second access in `other`."""

    kind: str
    message: str
    place: Place | None
    other: Place | None = None

    def __str__(self) -> str:
        places = dict.fromkeys(place for place in (self.place, self.other) if place)
        quoted = [f"  line {place.line}:  {place.code.strip()}" for place in places]
        return "\n".join([f"{self.kind}: {self.message}", *quoted])


@dataclass(frozen=True)
class Touch:
    """A line of source read or wrote a tensor's storage."""

    argument: str | None  # None for any tensor that was not given a name
    place: Place | None
    write: bool
    outside_view: bool  # in the argument's storage, but at none of its elements
    temporary: bool  # the tensor was freed before the recording ended
    size: int  # bytes at a time
    lowest: int  # the first and last offsets that it used, in bytes from the storage's start
    highest: int


@dataclass(frozen=True)
class Region:
    """A parallel_for, parallel_reduce or OpenMP parallel region that was reached."""

    place: Place | None
    parallel: bool  # whether it uses several threads when it is not being traced
    length: int  # the longest range that it was given; 0 for OpenMP, which does not say


@dataclass
class Recording:
    """Filled in when the `with record(...)` block ends, even by an exception."""

    faults: list[Fault] = field(default_factory=list)
    advice: list[Fault] = field(default_factory=list)
    touches: list[Touch] = field(default_factory=list)  # in the order first seen
    regions: list[Region] = field(default_factory=list)
    launches: int = 0
    unseen: list[str] = field(default_factory=list)  # threading whose races could not be looked for
