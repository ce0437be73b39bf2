# A problem for pdebench. `pdebench check FILE` shows how it is read, and `pdebench run FILE` solves it.
name: My problem

# A box. The ends may be formulas such as 2*pi. A coordinate named t is time.
domain: {x: [0, 1], y: [0, 1]}

# Numbers, or formulas in the coordinates and earlier parameters. A list is a sweep.
# One that varies can be called, as k(2*x), and its key may name the arguments, as in `f(s): exp(-s^2)`.
parameters:
  k: 1 + x/2

# Derivatives: u_x, u_xy, laplace(u), diff(k*u_x, x); u' and u'' with one coordinate.
# For a system, give `unknowns: [u, v]` and a list under `equations:`.
equation: diff(k*u_x, x) + diff(k*u_y, y) = -sin(pi*x)

# Arguments follow the order of `domain`. Periodic: u(0, y) = u(1, y).
conditions:
  - u(0, y) = 0
  - u(1, y) = 0
  - u_y(x, 0) = 0                 # Neumann: a coordinate derivative, never an implied normal
  - u_y(x, 1) + 2*u(x, 1) = 0     # Robin

# Errors are measured against one of these, or else against a reference that is computed:
# exact: sin(pi*x)*cos(y)
# reference: data.csv

methods:
  - fdm: {points: 33}             # the five-point stencil on 33x33 nodes
  - fdm: {tol: 1e-6}              # the fastest scheme for this error
  - ann: {tol: 1e-4}              # the fastest network for this error
