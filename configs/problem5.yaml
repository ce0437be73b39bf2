# Poisson's equation with Dirichlet data on the unit square.
# Problem 5 of Lagaris, Likas and Fotiadis (1998), and example 2 of Yin, Wei and Wang (2020).
name: Lagaris problem 5
domain: {x: [0, 1], y: [0, 1]}
equation: u_xx + u_yy = exp(-x)*(x - 2 + y^3 + 6*y)
conditions:
  - u(0, y) = y^3
  - u(1, y) = (1 + y^3)/e
  - u(x, 0) = x*exp(-x)
  - u(x, 1) = exp(-x)*(x + 1)
exact: exp(-x)*(x + y^3)                  # for scoring: no solver sees it
methods:
  - fdm: {solver: gauss-seidel, points: 10}     # the paper's method
  - fdm: {solver: direct, points: 65}           # the five-point stencil by sparse LU
  - fdm: {tol: 1e-12}                           # the best scheme for this accuracy
  - ann: {optimizer: paper, start: random, steps: [1, 10, 50]}   # the paper's trainer, one row for each T
  - ann: {optimizer: lm, tol: 1e-7}             # a network with all its weights trained
  - ann: {tol: 1e-11}                           # the best network for this accuracy
