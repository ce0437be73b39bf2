# A nonlinear equation with the conditions of problem 7.
# Problem 8 of Lagaris, Likas and Fotiadis (1998), and example 1 of Yin, Wei and Wang (2020).
name: Lagaris problem 8
domain: {x: [0, 1], y: [0, 1]}
equation: u_xx + u_yy + u*u_y = sin(pi*x)*(2 - pi^2*y^2 + 2*y^3*sin(pi*x))
conditions:
  - u(0, y) = 0
  - u(1, y) = 0
  - u(x, 0) = 0
  - u_y(x, 1) = 2*sin(pi*x)
exact: y^2*sin(pi*x)
methods:
  - fdm: {solver: gauss-seidel, points: 10}     # the paper's method, inside Newton's
  - fdm: {tol: 1e-11}
  - ann: {optimizer: paper, start: random, steps: [1, 10, 50]}   # the paper's trainer, one row for each T
  - ann: {optimizer: lm, tol: 1e-6}             # all weights trained
  - ann: {tol: 1e-10}
