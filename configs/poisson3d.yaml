# Poisson's equation on the unit cube, with a manufactured solution that the lift alone does not reproduce.
name: Poisson in 3D
domain: {x: [0, 1], y: [0, 1], z: [0, 1]}
equation: laplace(u) = 0
exact: exp(x*y)*sin(x + y + 2*z)
source: from exact
conditions: from exact
