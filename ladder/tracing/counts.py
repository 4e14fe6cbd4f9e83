"""The memory traffic of simulated launches: per line, per launch and in total."""

from dataclasses import dataclass, field

import numpy as np
from rich.console import Console
from rich.table import Table

from ladder.compiler import Place
from ladder.tracing.results import Fault

SECTOR_BYTES = 32
WARP_SIZE = 32
BANKS = 32
BANK_BYTES = 4

Dim3 = tuple[int, int, int]


@dataclass(frozen=True)
class Traffic:
    """A request is one warp executing one memory instruction."""

    requests: int = 0
    sectors: int = 0  # global memory: the 32-byte pieces that the requests moved
    fewest_sectors: int = 0  # what the same bytes would need, packed and aligned
    bank_conflicts: int = 0  # shared memory: passes beyond the fewest

    @property
    def sectors_per_request(self) -> float:
        return self.sectors / self.requests if self.requests else 0.0

    @property
    def efficiency(self) -> float:
        """Fewest sectors over sectors moved: 1.0 is perfectly coalesced."""
        return self.fewest_sectors / self.sectors if self.sectors else 1.0

    def __add__(self, other: "Traffic") -> "Traffic":
        return Traffic(*(mine + vars(other)[name] for name, mine in vars(self).items()))


@dataclass(frozen=True, eq=False)
class Instruction:
    """One load, store or atomic of the compiled kernel, during one launch."""

    place: Place | None
    access: str  # "load", "store" or "atomic"
    shared: bool
    traffic: Traffic
    # Its first accesses, for pictures. Fields: offset (bytes into the buffer), buffer, size,
    # thread (counted through the whole grid), request, cost (the request's sectors or conflicts).
    sample: np.ndarray = field(repr=False)


@dataclass(frozen=True, eq=False)
class Counts:
    """Totals over some instructions. `loads`, `stores` and `atomics` are global memory's."""

    instructions: tuple[Instruction, ...] = field(repr=False)

    def _total(self, shared: bool, *accesses: str) -> Traffic:
        chosen = (i for i in self.instructions if i.shared == shared and i.access in accesses)
        return sum((instruction.traffic for instruction in chosen), Traffic())

    @property
    def loads(self) -> Traffic:
        return self._total(False, "load")

    @property
    def stores(self) -> Traffic:
        return self._total(False, "store")

    @property
    def atomics(self) -> Traffic:
        return self._total(False, "atomic")

    @property
    def shared_loads(self) -> Traffic:
        return self._total(True, "load")

    @property
    def shared_stores(self) -> Traffic:
        return self._total(True, "store", "atomic")

    @property
    def sectors(self) -> int:
        return (self.loads + self.stores + self.atomics).sectors

    @property
    def fewest_sectors(self) -> int:
        return (self.loads + self.stores + self.atomics).fewest_sectors

    @property
    def bank_conflicts(self) -> int:
        return (self.shared_loads + self.shared_stores).bank_conflicts

    @property
    def lines(self) -> list["Line"]:
        """The same counts for each source line that touches memory, in order."""
        places = {i.place for i in self.instructions if i.place}
        return [
            Line(tuple(i for i in self.instructions if i.place == place), place)
            for place in sorted(places, key=lambda place: (place.file, place.line))
        ]

    def line(self, which: int | str) -> "Line":
        """The line with this number, or whose code contains this text."""
        found = [
            line
            for line in self.lines
            if (line.place.line == which if isinstance(which, int) else which in line.place.code)
        ]
        if len(found) != 1:
            known = "".join(f"\n  line {x.place.line}: {x.place.code.strip()}" for x in self.lines)
            raise LookupError(f"{which!r} matches {len(found)} lines that touch memory:{known}")
        return found[0]

    def by_access(self) -> dict[str, Traffic]:
        """Each kind of access that happened, by its name in tables."""
        kinds = {
            "load": self.loads,
            "store": self.stores,
            "atomic": self.atomics,
            "shared load": self.shared_loads,
            "shared store": self.shared_stores,
        }
        return {name: traffic for name, traffic in kinds.items() if traffic.requests}


@dataclass(frozen=True, eq=False)
class Line(Counts):
    place: Place


@dataclass(frozen=True, eq=False)
class Launch(Counts):
    kernel: str
    grid: Dim3
    block: Dim3

    HEADINGS = (
        "line",
        "code",
        "access",
        "requests",
        "sectors",
        "fewest",
        "per request",
        "conflicts",
    )

    @property
    def title(self) -> str:
        return f"{self.kernel}: grid {self.grid}, block {self.block}"

    def rows(self) -> list[tuple[str, ...]]:
        """A row under HEADINGS for each line and kind of access, then the totals."""
        several_files = len({line.place.file for line in self.lines}) > 1
        parts: list[tuple[str, str, Counts]] = [
            (f"{line.place.file}:" * several_files + str(line.place.line), line.place.code, line)
            for line in self.lines
        ]
        return [
            (number, code, access, f"{traffic.requests:,}", *_costs(traffic))
            for number, code, counts in [*parts, ("", "total", self)]
            for access, traffic in counts.by_access().items()
        ]


def _costs(traffic: Traffic) -> tuple[str, ...]:
    if not traffic.sectors:
        return "", "", "", f"{traffic.bank_conflicts:,}"
    per_request = f"{traffic.sectors_per_request:.1f}"
    return f"{traffic.sectors:,}", f"{traffic.fewest_sectors:,}", per_request, ""


@dataclass(frozen=True)
class Layout:
    """Where an argument or result lies in its buffer. Strides and offset count elements."""

    buffer: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    offset: int
    itemsize: int


@dataclass(frozen=True, eq=False, repr=False)
class Trace(Counts):
    """Every launch of one call on the simulator. Its own counts are their totals."""

    launches: list[Launch]
    tensors: dict[str, Layout]  # by argument name, and "result" or "result[0]", ...
    faults: list[Fault]
    advice: list[Fault]
    result: object  # what the call returned; None if a fault ended it

    def __str__(self) -> str:
        console = Console(width=160, color_system=None, markup=False, emoji=False)
        with console.capture() as capture:
            console.print("Traced on the simulator")
            for launch in self.launches:
                table = Table(*Launch.HEADINGS, box=None)
                for column in table.columns[3:]:
                    column.justify = "right"
                for row in launch.rows():
                    table.add_row(*row)
                console.print("", launch.title, table, sep="\n")
        tables = "\n".join(line.rstrip() for line in capture.get().splitlines())
        return "\n\n".join([tables, *map(str, self.faults + self.advice)])

    __repr__ = __str__
