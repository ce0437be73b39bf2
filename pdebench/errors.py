"""The ways in which work is refused."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any

SINGULAR = (
    "The operator is singular or resonant, so there is no solution or no unique one. "
    "Check the coefficients and the conditions."
)


class ProblemError(ValueError):
    """The input is wrong. The text names the place, the cause and a remedy."""

    def __init__(self, cause: str, remedy: str = "", file: str | None = None, line: int | None = None) -> None:
        super().__init__(cause, remedy, file, line)
        self.cause, self.remedy, self.file, self.line = cause, remedy, file, line

    def __str__(self) -> str:
        place = ", ".join(part for part in (self.file, self.line and f"line {self.line}") if part)
        return printable(f"{place + ': ' if place else ''}{self.cause} {self.remedy}".strip())


class MissingCondition(ProblemError):
    """With readings, or with a condition of another kind to spare, its data can be found."""

    problem: Any = None  # as far as it was read
    face: Any = None  # None on a shape

    def on(self, problem: Any, face: Any = None) -> "MissingCondition":
        self.problem, self.face = problem, face
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return ProblemError, (self.cause, self.remedy, self.file, self.line)


class SurplusCondition(ProblemError):
    """It may fix a constant that is to be found."""


class NonlocalCondition(ProblemError):
    """An integral, which a forward problem takes only to fix a floating unknown."""


class SolveError(Exception):
    """A method cannot go on: it diverged or met a singular operator. The text gives cause and remedy."""


class IllPosed(SolveError):
    """The problem itself has no solution, or no unique one."""


class Stagnation(SolveError):
    """An iterative linear solver makes no progress, though another solver may."""


class Unsupported(SolveError):
    """A method does not apply to this problem, or with these options."""


class located:
    """Give a place to any `ProblemError` raised inside that has none yet."""

    def __init__(self, file: str | None = None, line: int | None = None) -> None:
        self._file, self._line = file, line

    def __enter__(self) -> None:
        pass

    def __exit__(self, _: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, ProblemError):
            error.file, error.line = error.file or self._file, error.line or self._line
            error.args = (error.cause, error.remedy, error.file, error.line)


def suggest(word: str, known: Iterable[str]) -> str:
    """A remedy for a word that is not among the known ones."""
    by_case = {name.lower(): name for name in known}
    close = get_close_matches(word.lower()[:80], by_case, n=1)
    return f"Did you mean '{by_case[close[0]]}'?" if close else f"Known: {', '.join(by_case.values())}."


def printable(text: str) -> str:
    """One line without control characters, which could steer a terminal."""
    if text.isprintable():
        return text
    return "".join(character if character.isprintable() else " " for character in text)
