# Poisson's equation in five dimensions. The solution is a sum of functions of one coordinate, which the lift alone
# gives.
name: PNd
domain: {x1: [0, 1], x2: [0, 1], x3: [0, 1], x4: [0, 1], x5: [0, 1]}
parameters:
  s: sin(pi*x1/2) + sin(pi*x2/2) + sin(pi*x3/2) + sin(pi*x4/2) + sin(pi*x5/2)
equation: -laplace(u) = pi^2/4*s
conditions: from exact
exact: s
