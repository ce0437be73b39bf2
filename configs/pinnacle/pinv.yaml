# A conductivity from made-up readings with much noise. It is known on the boundary, where u has no condition. Adapted:
# the original's source has two wrong signs, and the readings lie on no grid.
name: PInv
domain: {x: [0, 1], y: [0, 1]}
parameters:
  b: 1/(1 + x^2 + y^2 + (x - 1)^2 + (y - 1)^2)
  f: 2*pi^2*b*sin(pi*x)*sin(pi*y) + 2*pi*b^2*((2*x - 1)*cos(pi*x)*sin(pi*y) + (2*y - 1)*sin(pi*x)*cos(pi*y))
find:
  a(x, y): 1
data: {from: exact, points: 2500, noise: 0.1}
equation: -diff(a*u_x, x) - diff(a*u_y, y) = f
conditions:
  - a = b on boundary
exact: {u: sin(pi*x)*sin(pi*y), a: b}
