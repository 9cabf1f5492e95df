"""What is known about one file as it is checked: where each key stands, and what is wrong."""

from dataclasses import dataclass, field

from sealrun.study.reading.problems import Problem

# Keys and list positions from the top, such as ("tasks", 0, "prompt").
Place = tuple[str | int, ...]


@dataclass
class Document:
    """Collects the problems and warnings of one file, and knows the line of each of its keys."""

    filename: str
    problems: list[Problem] = field(default_factory=list)
    warnings: list[Problem] = field(default_factory=list)
    lines: dict[Place, int] = field(default_factory=dict)
    # For places that were written in another file, such as a list of tasks.
    origins: dict[Place, str] = field(default_factory=dict)
    _rejected: set[Place] = field(default_factory=set)
    _holding_rejected: set[Place] = field(default_factory=set)

    def line(self, place: Place) -> int:
        """For a key that was not written, the line of its nearest parent."""
        while place and place not in self.lines:
            place = place[:-1]
        return self.lines.get(place, 1)

    def file(self, place: Place) -> str:
        while place and place not in self.origins:
            place = place[:-1]
        return self.origins.get(place, self.filename)

    def report(self, place: Place, message: str) -> None:
        self.problems.append(Problem(self.file(place), self.line(place), message))

    def warn(self, place: Place, message: str) -> None:
        self.warnings.append(Problem(self.file(place), self.line(place), message))

    def reject(self, place: Place) -> None:
        """The value here is unusable, and that has been reported."""
        self._rejected.add(place)
        self._holding_rejected.update(place[:end] for end in range(len(place) + 1))

    def sound(self, place: Place) -> bool:
        """False if a value at, in or around this place was rejected. A rule would only echo that fault."""
        around = (place[:end] for end in range(len(place)))
        return place not in self._holding_rejected and self._rejected.isdisjoint(around)
