# A function from exact readings. Its value on the boundary is given: a multiple of 1/|grad u| could else be added.
name: Finding a conductivity
domain: {x: [0, 1], y: [0, 1]}
find:
  k(x, y): 1
data: {from: exact, points: 400}
equation: -diff(k*u_x, x) - diff(k*u_y, y) = 0
source: from exact
conditions:
  - u = 0 on boundary
  - k = 1 + x*y/2 on boundary
exact:
  u: sin(pi*x)*sin(pi*y)
  k: 1 + x*y/2 + sin(pi*x)*sin(pi*y)/2
