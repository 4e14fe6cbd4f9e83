"""What a learner asks for between attempts: progress, a hint, the solution, a fresh start."""

from dataclasses import dataclass

from ladder.course import catalogue, records
from ladder.course.catalogue import CourseError, Exercise
from ladder.listing import Listing, show


@dataclass(frozen=True)
class Progress:
    solved: frozenset[str]

    @property
    def next(self) -> Exercise | None:
        return next((e for e in catalogue.exercises().values() if e.name not in self.solved), None)

    def rows(self) -> list[tuple[str, str, str]]:
        """For each lesson: its name, a mark per exercise, and the exercises that are left."""
        return [
            (
                lesson.name,
                "".join("●" if e.name in self.solved else "○" for e in lesson.exercises),
                ", ".join(e.name for e in lesson.exercises if e.name not in self.solved),
            )
            for lesson in catalogue.lessons()
        ]

    @property
    def summary(self) -> str:
        tally = f"{len(self.solved)} of {len(catalogue.exercises())} solved."
        return f"{tally} Next: {self.next.name}, in {self.next.lesson}." if self.next else tally

    def __str__(self) -> str:
        lines = [f"{name:<20} {marks:<6} {left}".rstrip() for name, marks, left in self.rows()]
        return "\n".join([*lines, "", self.summary])


@dataclass(frozen=True)
class Hints:
    exercise: Exercise
    count: int

    @property
    def numbered(self) -> list[tuple[str, str]]:
        hints = self.exercise.hints
        return [(f"Hint {n + 1} of {len(hints)}", hints[n].strip()) for n in range(self.count)]

    def __str__(self) -> str:
        return "\n\n".join(f"{label} for {self.exercise.name}: {t}" for label, t in self.numbered)


@dataclass(frozen=True)
class Stub:
    name: str
    cell: str

    def __str__(self) -> str:
        return self.cell


def progress() -> Progress:
    """Which exercises are solved."""
    solved = {name for name, record in records.records().items() if record["solved"]}
    return Progress(frozenset(solved & catalogue.exercises().keys()))


def _chosen(name: str | None) -> Exercise:
    if chosen := catalogue.exercise(name) if name else progress().next:
        return chosen
    raise CourseError("Every exercise is solved, so name the one that you mean.")


def hint(name: str | None = None) -> Hints:
    """One more hint than last time, for this exercise or else the first unsolved one."""
    exercise = _chosen(name)
    with records.editing(exercise.name) as record:
        record["hints"] = min(record["hints"] + 1, len(exercise.hints))
    return Hints(exercise, record["hints"])


def solution(name: str | None = None) -> Listing:
    """The solution, with its reasoning."""
    return show(_chosen(name).solution)


def reset(name: str) -> Stub:
    """Mark an exercise unsolved and return its stub, which a notebook puts in a new cell."""
    from ladder.course.cells import stub

    cell = stub(catalogue.exercise(name)).cell.source
    with records.editing(name) as record:
        record.update(solved=False, hints=0)
    return Stub(name, cell)
