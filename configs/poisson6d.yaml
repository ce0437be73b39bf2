# Poisson's equation in six dimensions. The solution is manufactured: a plane wave, and a skewed bump. The bump vanishes
# on the boundary, so the lift of the boundary data knows nothing of it.
name: Poisson in 6D
domain: {x1: [0, 1], x2: [0, 1], x3: [0, 1], x4: [0, 1], x5: [0, 1], x6: [0, 1]}
parameters:
  s: (x1 + x2 + x3 + x4 + x5 + x6)/6
  bump: sin(pi*x1)*sin(pi*x2)*sin(pi*x3)*sin(pi*x4)*sin(pi*x5)*sin(pi*x6)
equation: laplace(u) = 0
exact: sin(2*s) + bump*exp(s - 1)
source: from exact
conditions: from exact
methods:
  - fdm: {accuracy: 1e-3, time_limit: 20}
  - ann: {accuracy: 1e-2, time_limit: 20}
