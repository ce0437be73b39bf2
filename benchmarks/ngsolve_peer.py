"""NGSolve on the four shapes: each function meshes, assembles and solves, and returns the means to evaluate."""

from collections.abc import Callable

import ngsolve as ng
import numpy as np
from netgen import occ
from netgen.geom2d import SplineGeometry
from ngsolve.solvers import Newton

from benchmarks.shape_truths import HOLES

Evaluate = Callable[[np.ndarray], np.ndarray]

ng.SetNumThreads(1)
ng.ngsglobals.msg_level = 0


def _laplace(mesh: ng.Mesh, order: int, data: ng.CoefficientFunction) -> Evaluate:
    """With the elements' inner values condensed, and a sparse Cholesky factor for the rest."""
    space = ng.H1(mesh, order=order, dirichlet=".*")
    trial, test = space.TnT()
    form = ng.BilinearForm(ng.grad(trial) * ng.grad(test) * ng.dx, symmetric=True, condense=True).Assemble()
    u = ng.GridFunction(space)
    u.Set(data, ng.BND)
    u.vec.data -= form.mat.Inverse(space.FreeDofs(True), inverse="sparsecholesky") * (form.mat * u.vec).Evaluate()
    u.vec.data += form.harmonic_extension * u.vec

    def evaluate(points: np.ndarray) -> np.ndarray:
        """Its curved elements miss a few points beside the boundary, which are not held against it."""
        located, values = mesh(*points.T), np.full((len(points), 1), np.nan)
        values[located["nr"] >= 0] = u(located[located["nr"] >= 0])
        return values

    return evaluate


def holes(order: int, size: float, per_radius: float) -> Evaluate:
    geometry = SplineGeometry()
    geometry.AddRectangle((-0.5, -0.5), (0.5, 0.5), bc="square")
    for centre in HOLES:
        geometry.AddCircle((centre.real, centre.imag), 0.1, leftdomain=0, rightdomain=1, bc="hole")
    mesh = ng.Mesh(geometry.GenerateMesh(maxh=size, curvaturesafety=per_radius))
    mesh.Curve(order)
    return _laplace(mesh, order, mesh.BoundaryCF({"square": 1}, default=0))


def l_shape(order: int, size: float, rings: int, ratio: float) -> Evaluate:
    geometry, corners = SplineGeometry(), [(0, 0), (1, 0), (1, 1), (-1, 1), (-1, -1), (0, -1)]
    vertices = [geometry.AppendPoint(*corner, hpref=int(corner == (0, 0))) for corner in corners]
    for k in range(len(vertices)):
        geometry.Append(["line", vertices[k - 1], vertices[k]])
    mesh = ng.Mesh(geometry.GenerateMesh(maxh=size))
    mesh.RefineHP(rings, ratio)
    angle = ng.atan2(-ng.x - ng.y, ng.y - ng.x) + 3 * np.pi / 4
    return _laplace(mesh, order, (ng.x * ng.x + ng.y * ng.y) ** (1 / 3) * ng.sin(2 * angle / 3))


def hollow_cube(order: int, size: float, per_radius: float) -> Evaluate:
    solid = occ.Box((-1, -1, -1), (1, 1, 1)) - occ.Sphere((0, 0, 0), 0.4)
    mesh = ng.Mesh(occ.OCCGeometry(solid).GenerateMesh(maxh=size, curvaturesafety=per_radius))
    mesh.Curve(order)
    pole = 0.4 / ng.sqrt((ng.x - 0.1) ** 2 + ng.y * ng.y + ng.z * ng.z)
    return _laplace(mesh, order, pole + ng.sin(2 * ng.x) * ng.cos(ng.y) * ng.cosh(5**0.5 * ng.z) / 4)


def cylinder(order: int, size: float, per_radius: float) -> Callable[[], float]:
    """Taylor–Hood elements and Newton's method. The drag is taken from the residual, which doubles its order."""
    geometry = SplineGeometry()
    geometry.AddRectangle((0, 0), (2.2, 0.41), bcs=("wall", "outlet", "wall", "inlet"))
    geometry.AddCircle((0.2, 0.2), 0.05, leftdomain=0, rightdomain=1, bc="cylinder")
    mesh = ng.Mesh(geometry.GenerateMesh(maxh=size, curvaturesafety=per_radius))
    mesh.Curve(order)
    space = ng.VectorH1(mesh, order=order, dirichlet="wall|inlet|cylinder") * ng.H1(mesh, order=order - 1)
    (u, p), (v, q) = space.TnT()
    viscous, pressure = 1e-3 * ng.InnerProduct(ng.grad(u), ng.grad(v)), ng.div(u) * q + ng.div(v) * p
    form = ng.BilinearForm(space, condense=True)
    form += (viscous + ng.grad(u) * u * v - pressure - 1e-12 * p * q).Compile() * ng.dx  # the last gives a pivot
    flow, pull = ng.GridFunction(space), ng.GridFunction(space)
    flow.components[0].Set((1.2 * ng.y * (0.41 - ng.y) / 0.41**2, 0), definedon=mesh.Boundaries("inlet"))
    Newton(form, flow, printing=False, maxerr=1e-5, inverse="umfpack")

    def drag() -> float:
        pull.components[0].Set((1, 0), definedon=mesh.Boundaries("cylinder"))
        return -500 * ng.InnerProduct(form.Apply(flow.vec).Evaluate(), pull.vec)

    return drag
