# Poisson's equation in five dimensions, where grids grow costly. The solution is a manufactured Gaussian.
name: Poisson in 5D
domain: {x1: [0, 1], x2: [0, 1], x3: [0, 1], x4: [0, 1], x5: [0, 1]}
parameters: {c: 1/3}
equation: laplace(u) = 0
exact: exp(-((x1 - c)^2 + (x2 - c)^2 + (x3 - c)^2 + (x4 - c)^2 + (x5 - c)^2)/2)
source: from exact
conditions: from exact
