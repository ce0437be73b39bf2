"""A solution for other programs: as CSV, and for ParaView as VTK."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from pdebench.errors import ProblemError, suggest
from pdebench.problem.model import Problem
from pdebench.problem.velocity import velocity_of
from pdebench.reading.loaded import LoadedProblem
from pdebench.solving.solution import Solution
from pdebench.storing.meshes import Mesh, mesh_of
from pdebench.streams import whole_file
from pdebench.symbolic.program import Array

ENDINGS = (".csv", ".vtu", ".pvd")

_FRAMES = {1: 101, 2: 21, 3: 11}  # times of a series, by the axes of one frame
_SCATTERED = 20_000  # rows of a CSV with more than three axes of space, where no grid would show anything
_CELLS = {(1, 2): "line", (2, 3): "triangle", (2, 4): "quad", (3, 4): "tetra", (3, 8): "hexahedron"}


def check_not_input(problem: Problem, path: Path) -> None:
    """Its tables and readings are known by their content, since the problem may have been loaded from elsewhere."""
    if not (isinstance(problem, LoadedProblem) and path.is_file()):
        return
    inputs = [content for content in problem.files.values() if len(content) == path.stat().st_size]
    is_reference = problem.reference and problem.reference.name == path.resolve().name
    if is_reference or (inputs and path.read_bytes() in inputs):
        raise ProblemError("The problem reads this file, so it is not replaced.", "Give another name.", str(path))


def export(solution: Solution, path: Path, at: Mapping[str, float] | None = None) -> None:
    """`at` fixes coordinates, for one time or a slice. A family's other parameters are at the centre of its box."""
    problem, ending = solution.problem, path.suffix.lower()
    if ending == ".npz":
        raise ProblemError("An .npz file holds the whole solution.", "Fix no coordinate, or use .csv.", str(path))
    if ending not in ENDINGS:
        raise ProblemError(f"'{path.name}' names no known format.", f"End it in .npz, {', '.join(ENDINGS)}.")
    fixed = _fixed(problem, at or {})
    axes = [d for d in range(len(problem.axes)) if d not in fixed]
    time = problem.time if problem.time in axes and (len(axes) > 2 or ending == ".pvd") else None
    axes = [d for d in axes if d != time]
    if ending == ".pvd" and (time is None or not axes):
        raise ProblemError("A .pvd file is a series in time of a field in space.", "End the name in .vtu.", str(path))
    if ending == ".csv" and not 0 < len(axes) <= max(_FRAMES):
        points = problem.interior.sample(_SCATTERED if axes else 1).points
        points[:, list(fixed)] = list(fixed.values())
        return _csv(solution, path, points[problem.interior.contains(points)])
    if not 0 < len(axes) <= max(_FRAMES):
        remedy = "Export it as .csv, or fix some coordinates."
        raise ProblemError(f"VTK holds one to three axes of space, and here are {len(axes)}.", remedy, str(path))
    mesh = mesh_of(solution, axes, fixed)
    if not len(mesh.cells):
        raise ProblemError("No part of the region lies there.", "Choose another slice.", str(path))
    frames = _frames(problem, mesh, time, _FRAMES[len(axes)])
    if ending == ".csv":
        return _csv(solution, path, np.concatenate(frames))
    if ending == ".pvd":
        return _series(solution, path, mesh, axes, frames)
    return _vtu(solution, path, mesh, axes, frames)


def _fixed(problem: Problem, at: Mapping[str, float]) -> dict[int, float]:
    centre = zip((a.name for a in problem.family.axes), problem.family.centre, strict=True) if problem.family else ()
    fixed = {}
    for name, value in (dict(centre) | dict(at)).items():
        if name not in problem.coordinates:
            raise ProblemError(f"'{name}' is not a coordinate.", suggest(name, problem.coordinates))
        fixed[d := problem.coordinates.index(name)] = float(value)
        problem.axes[d].check_inside(value, value)
    return fixed


def _frames(problem: Problem, mesh: Mesh, time: int | None, count: int) -> list[Array]:
    """The mesh's points at even times."""
    if time is None:
        return [mesh.points]
    is_time = np.arange(len(problem.axes)) == time
    return [np.where(is_time, t, mesh.points) for t in np.linspace(problem.axes[time].lo, problem.axes[time].hi, count)]


def _columns(solution: Solution, points: Array) -> dict[str, Array]:
    """The unknowns, and the functions that were found."""
    problem = solution.problem
    columns = dict(zip(problem.unknowns, solution.evaluate(points).T, strict=True))
    functions = [name for name, found in solution.found.items() if callable(found)]
    return columns | {
        name: solution[name](**dict(zip(problem.coordinates, points.T, strict=True))) for name in functions
    }


def _csv(solution: Solution, path: Path, points: Array) -> None:
    columns = dict(zip(solution.problem.coordinates, points.T, strict=True)) | _columns(solution, points)
    header = ",".join(columns)
    with whole_file(path) as partial:
        encoding = "utf-8" if header.isascii() else "utf-8-sig"  # without the mark, Excel garbles θ
        with partial.open("w", encoding=encoding) as stream:
            np.savetxt(stream, np.column_stack([*columns.values()]), "%.15g", ",", header=header, comments="")


def _arrays(solution: Solution, points: Array, axes: Sequence[int]) -> dict[str, Array]:
    """With the modulus of each complex unknown, and a flow's velocity as a vector."""
    problem, arrays = solution.problem, _columns(solution, points)
    for whole in dict.fromkeys(unknown.part_of for unknown in problem.dependents if unknown.part_of):
        arrays[f"|{whole}|"] = np.hypot(*(arrays[u.name] for u in problem.dependents if u.part_of == whole))
    if velocity := velocity_of(problem):
        along = [arrays.get(velocity.get(problem.coordinates[d], ""), np.zeros(len(points))) for d in axes]
        arrays.setdefault("velocity", _in_space(np.column_stack(along)))
    return arrays


def _in_space(vectors: Array) -> Array:
    return np.pad(vectors, [(0, 0), (0, 3 - vectors.shape[1])])


def _vtu(solution: Solution, path: Path, mesh: Mesh, axes: Sequence[int], frames: Sequence[Array]) -> None:
    """The last frame has the unknowns' own names. Each coordinate that is no axis of the mesh is an array too."""
    import meshio  # slow to import

    problem, points = solution.problem, frames[-1]
    arrays = _arrays(solution, points, axes)
    arrays |= {name: points[:, d] for d, name in enumerate(problem.coordinates) if d not in axes}
    for frame in frames[:-1]:
        assert problem.time is not None
        when = f"{problem.coordinates[problem.time]}={frame[0, problem.time]:.12g}"
        arrays |= {f"{name} @ {when}": values for name, values in _arrays(solution, frame, axes).items()}
    # meshio writes in the locale's encoding, and names as they are: references keep them whole in any.
    named = {name.encode("ascii", "xmlcharrefreplace").decode(): values for name, values in arrays.items()}
    cells = {_CELLS[len(axes), mesh.cells.shape[1]]: mesh.cells}
    with whole_file(path) as partial:
        meshio.Mesh(_in_space(points[:, axes]), cells, point_data=named).write(partial, "vtu")


def _series(solution: Solution, path: Path, mesh: Mesh, axes: Sequence[int], frames: Sequence[Array]) -> None:
    """ParaView's list of files and their times. The files are in a folder beside it, such as u.pvd-frames."""
    from xml.sax.saxutils import quoteattr

    folder, entries = path.with_name(f"{path.name}-frames"), []
    folder.mkdir(exist_ok=True)
    for number, frame in enumerate(frames):
        _vtu(solution, folder / f"{number:03}.vtu", mesh, axes, [frame])
        file = quoteattr(f"{folder.name}/{number:03}.vtu")
        entries.append(f'<DataSet timestep="{frame[0, solution.problem.time]:.15g}" file={file}/>')
    lines = ['<?xml version="1.0"?>', '<VTKFile type="Collection" version="0.1">', "<Collection>", *entries]
    with whole_file(path) as partial:
        partial.write_text("\n".join([*lines, "</Collection>", "</VTKFile>", ""]), "utf-8")
