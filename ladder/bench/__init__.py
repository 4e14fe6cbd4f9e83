"""The project's speed targets, measured. Each suite is a module here with a `rows()` generator."""

from dataclasses import dataclass

SUITES = (
    *("builds", "checker", "interfaces"),
    *("block_sum", "add", "index_select", "three_nn", "cube_select", "message_pass"),
    *("simulator", "tracing", "gpu"),
)


@dataclass(frozen=True)
class Row:
    """One comparison from one run. For an absolute bound, the peer is "limit"."""

    case: str
    ours: float
    peer: str
    theirs: float
    target: float | None = None  # the least acceptable ratio
    unit: str = "s"

    @property
    def ratio(self) -> float:
        return self.theirs / self.ours

    @property
    def missed(self) -> bool:
        return self.target is not None and self.ratio < self.target
