"""Functions to and from JSON and numbered arrays. A file names a kind, and never a module or a class."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from functools import cache
from importlib import import_module
from typing import Any, get_args, get_origin, get_type_hints

import numpy as np
from numpy.typing import NDArray

from pdebench.forms.form import Form, Function, Integers, NoForm, require
from pdebench.geometry.regions import Flags
from pdebench.storing.archive import Archive, later_version
from pdebench.storing.givens import READERS, given_entry
from pdebench.symbolic.expression import Expr, walk
from pdebench.symbolic.functions import PRIMITIVES
from pdebench.symbolic.program import Array

KINDS = {
    "formulas": "forms.combining:Formulas",
    "composed": "forms.combining:Composed",
    "scaled": "forms.combining:Scaled",
    "shifted": "forms.combining:Shifted",
    "pieces": "forms.combining:Pieces",
    "polynomial": "forms.combining:Polynomial",
    "products": "forms.combining:Products",
    "sparse polynomial": "forms.families:SparsePolynomial",
    "weighted sum": "forms.families:WeightedSum",
    "least squares": "forms.families:LeastSquares",
    "grid": "fdm.storing.grids:Grid",
    "patches": "fdm.storing.patches:CurvedPatches",
    "cut": "fdm.storing.cut:CutLattice",
    "layers": "ann.storing.units:Layers",
    "waves": "ann.storing.units:Waves",
    "steps": "ann.storing.units:Steps",
}
"""Each is imported when a file holds it, so that a grid does not wait for torch."""

_DTYPES: dict[Any, str] = {Array: "f", Integers: "i", Flags: "b"}
_FORMULAS = tuple[Expr, ...]
_ARGUMENTS = {"const": 0, "coord": 0, "column": 0, "pow": 2, "call": 1, "step": 1, "where": 3}  # others take any number

_hints = cache(get_type_hints)


@dataclass
class Writer:
    arrays: list[NDArray[Any]] = field(default_factory=list)
    _numbers: dict[int, int] = field(default_factory=dict)

    def array(self, array: NDArray[Any]) -> int:
        """Its number. One that several functions share is stored once."""
        if id(array) not in self._numbers:
            self._numbers[id(array)] = len(self.arrays)
            self.arrays.append(array)
        return self._numbers[id(array)]

    def function(self, form: Form) -> dict[str, Any]:
        if form.kind not in KINDS or type(form) is not _kind(form.kind):
            raise NoForm
        hints = _hints(type(form))
        return {"kind": form.kind} | {f.name: self._part(getattr(form, f.name), hints[f.name]) for f in fields(form)}

    def _part(self, part: Any, hint: Any) -> Any:
        if hint == _FORMULAS:
            return self._formulas(part)
        if isinstance(part, tuple):
            return [self._part(item, get_args(hint)[0]) for item in part]
        if isinstance(part, Form):
            return self.function(part)
        return self.array(part) if isinstance(part, np.ndarray) else np.asarray(part).item()

    def _formulas(self, formulas: Sequence[Expr]) -> dict[str, Any]:
        """Each node is its operation, its value, and the numbers of its arguments among the nodes before it."""
        numbers = {node: number for number, node in enumerate(walk(formulas))}
        nodes = [[*self._operation(node), *(numbers[arg] for arg in node.args)] for node in numbers]
        return {"nodes": nodes, "results": [numbers[formula] for formula in formulas]}

    def _operation(self, node: Expr) -> tuple[str, Any]:
        if node.op == "field":
            return "column", node.unknown
        if node.op == "given":
            return given_entry(node.value, self.array)
        return node.op, np.asarray(node.value).item()


def read_function(entry: Any, archive: Archive) -> Form:
    if entry["kind"] not in KINDS:
        raise later_version("It holds a kind of function that is not known here")
    kind = _kind(entry["kind"])
    return kind(**{f.name: _part(entry[f.name], _hints(kind)[f.name], archive) for f in fields(kind)})


def _kind(name: str) -> type[Form]:
    module, _, attribute = KINDS[name].partition(":")
    kind: type[Form] = getattr(import_module(f"pdebench.{module}"), attribute)
    return kind


def _part(entry: Any, hint: Any, archive: Archive) -> Any:
    if type(None) in get_args(hint):
        return None if entry is None else _part(entry, get_args(hint)[0], archive)
    if hint == Function:
        return read_function(entry, archive)
    if hint == _FORMULAS:
        return _formulas(entry, archive)
    if hint in _DTYPES:
        return archive.array(_plain(entry, int), _DTYPES[hint])
    if get_origin(hint) is tuple:
        return tuple(_part(item, get_args(hint)[0], archive) for item in _plain(entry, list))
    return _plain(entry, hint)


def _plain(entry: Any, kind: Any) -> Any:
    require(type(entry) is kind or (kind is float and type(entry) is int), "an entry's type")
    return kind(entry)


def _formulas(entry: Any, archive: Archive) -> tuple[Expr, ...]:
    nodes: list[Expr] = []
    for operation, value, *numbers in entry["nodes"]:
        require(len(numbers) == _ARGUMENTS.get(operation, len(numbers) or 1), "a formula's operation")
        nodes.append(_node(operation, value, tuple(nodes[number] for number in numbers), archive))
    return tuple(nodes[number] for number in entry["results"])


def _node(operation: str, value: Any, args: tuple[Expr, ...], archive: Archive) -> Expr:
    """As it was, and not simplified anew, so that it is rounded as it was."""
    match operation:
        case "const":
            return Expr("const", (), _plain(value, float))
        case "coord" | "column":
            require(0 <= _plain(value, int) < 2**20, "a formula's input")
            return Expr("coord", (), value) if operation == "coord" else Expr("field", (), (value, ()))
        case "add" | "mul" | "pow" | "where":
            return Expr(operation, args)
        case "step":
            return Expr("step", args, _plain(value, bool))
        case "call" if value in PRIMITIVES:
            return Expr("call", args, value)
        case _ if operation in READERS:
            return Expr("given", args, READERS[operation](value, len(args), archive))
    raise later_version("It holds an operation that is not known here")
