# configs/burgers-scalar.yaml in coordinates divided by 2π. The solution and the residual are the same; the network's
# inputs and the factor x(1 - x)y(1 - y) are those of examples 1 and 2.
name: Burgers, scalar (adapted), on the unit square
domain: {x: [0, 1], y: [0, 1]}
parameters:
  mu: 0.07
  L: 2*pi
  g(s): exp(-(L*s)^2/(4*mu)) + exp(-(L*s - L)^2/(4*mu))
equation: u*(u_x + u_y)/L = mu*laplace(u)/L^2
exact: g(x) + g(y)
source: from exact
conditions: from exact
