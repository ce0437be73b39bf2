# Poisson's equation with Neumann data on one side.
# Problem 7 of Lagaris, Likas and Fotiadis (1998).
name: Lagaris problem 7
domain: {x: [0, 1], y: [0, 1]}
equation: u_xx + u_yy = (2 - pi^2*y^2)*sin(pi*x)
conditions:
  - u(0, y) = 0
  - u(1, y) = 0
  - u(x, 0) = 0
  - u_y(x, 1) = 2*sin(pi*x)     # a coordinate derivative, never an implied normal
exact: y^2*sin(pi*x)
