# Heat in the unit ball in five dimensions.
name: HNd
domain: {x1: [-1, 1], x2: [-1, 1], x3: [-1, 1], x4: [-1, 1], x5: [-1, 1], t: [0, 1]}
parameters: {r2: x1^2 + x2^2 + x3^2 + x4^2 + x5^2}
region: r2 < 1
equation: u_t = laplace(u)/5 - r2/5*exp(r2/2 + t)
conditions:
  - u_n = exp(1/2 + t) on boundary
  - u(x1, x2, x3, x4, x5, 0) = exp(r2/2)
exact: exp(r2/2 + t)
