# A membrane over a long time. Adapted: the original's exact solution does not solve its equation, so two standing modes
# that do take its place.
name: Wave2d-MS
domain: {x: [0, 1], y: [0, 1], t: [0, 100]}
equation: u_tt = u_xx + 2*u_yy
conditions:
  - u = 0 on boundary
  - u(x, y, 0) = sin(pi*x)*sin(pi*y) + sin(3*pi*x)*sin(2*pi*y)
  - u_t(x, y, 0) = 0
exact: sin(pi*x)*sin(pi*y)*cos(sqrt(3)*pi*t) + sin(3*pi*x)*sin(2*pi*y)*cos(sqrt(17)*pi*t)
