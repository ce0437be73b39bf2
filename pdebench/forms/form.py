"""What every kind of stored function has in common."""

from __future__ import annotations

import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from types import ModuleType
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from pdebench.symbolic.expression import Alpha, Expr, walk

Integers = NDArray[np.int_]
Function = Callable[[Any], Any]
"""From points of shape (n, inputs) to values of shape (n, columns)."""


class NoForm(Exception):
    """A function is known only by its values."""


@dataclass(frozen=True, eq=False, repr=False)
class Form(ABC):
    """A function whose fields are numbers, text, arrays, formulas, other functions, and tuples of these.

    `kind` and the fields' names are the file format: a change to them or to their meaning needs a new kind.
    """

    kind: ClassVar[str]
    trained: ClassVar[tuple[str, ...]] = ()  # the fields that are a network's weights
    takes_tensors: ClassVar[bool] = True  # with tensors for its arrays; every kind takes numpy arrays

    @abstractmethod
    def __call__(self, points: Any) -> Any: ...

    @abstractmethod
    def columns(self, inputs: int) -> int:
        """Of its values, at points with so many coordinates. Raises `ValueError` where its sizes do not fit."""

    def derivative(self, alpha: Alpha) -> Function | None:
        """Of all columns, with these orders along the axes. None where the kind has no rule for it."""
        return None

    def form(self) -> Self:
        """The same, with plain data for all the functions in it."""
        return self.mapped(lambda name, part: form_of(part) if callable(part) else part)

    def mapped(self, change: Callable[[str, Any], Any]) -> Self:
        """With each field, or each item of a tuple, changed. `change` is also given the field's name."""

        def changed(name: str, part: Any) -> Any:
            return tuple(changed(name, item) for item in part) if isinstance(part, tuple) else change(name, part)

        return replace(self, **{field.name: changed(field.name, getattr(self, field.name)) for field in fields(self)})

    def __repr__(self) -> str:
        return f"<{self.kind}>"


@dataclass(frozen=True)
class Storable:
    """A solver's own fast way to evaluate a function, and the way to its plain data."""

    evaluate: Function
    describe: Callable[[], Form]

    def __call__(self, points: Any) -> Any:
        return self.evaluate(points)

    def form(self) -> Form:
        return self.describe().form()


def form_of(function: Any) -> Form:
    """A function can be stored if it has a method `form()`, which gives a `Form` with the same values."""
    if not hasattr(function, "form"):
        raise NoForm
    found: Form = function.form()
    return found


def derivative_of(function: Function, alpha: Alpha) -> Function | None:
    if not any(alpha):
        return function
    return function.derivative(alpha) if isinstance(function, Form) else None


def parts_of(form: Form) -> list[Form]:
    """Itself, and all the functions in it."""
    found = [form]
    for one in found:  # which grows
        values = (getattr(one, field.name) for field in fields(one))
        items = (item for value in values for item in (value if isinstance(value, tuple) else [value]))
        found += [item for item in items if isinstance(item, Form)]
    return found


def columns_of(function: Function, inputs: int) -> int:
    require(isinstance(function, Form), "a function")
    assert isinstance(function, Form)
    return function.columns(inputs)


def check_formulas(formulas: Sequence[Expr], inputs: int, columns: int) -> None:
    for node in walk(formulas):
        require(node.op != "coord" or node.value < inputs, "a formula's coordinate")
        require(node.op != "field" or node.unknown < columns, "a formula's column")


def require(holds: object, what: str) -> None:
    if not holds:
        raise ValueError(f"{what} does not fit")


def library_of(*arrays: Any) -> ModuleType:
    """torch if any is a tensor. Whoever holds one has imported it, so others never wait for that."""
    torch = sys.modules.get("torch")
    return torch if torch and any(isinstance(array, torch.Tensor) for array in arrays) else np


def in_blocks(function: Function, points: Any, size: int) -> Any:
    """Its values, at no more than `size` points at once."""
    if len(points) <= size:
        return function(points)
    return library_of(points).concatenate([function(points[k : k + size]) for k in range(0, len(points), size)])
