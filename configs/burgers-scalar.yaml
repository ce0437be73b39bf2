# Example 3 of Yin, Wei and Wang (2020), adapted: as printed it is one equation for two unknowns.
# Here their φ at t = 0 is the solution. The source, mu and the Dirichlet data are this project's choices.
# φ is a sum of functions of one variable, so the lift alone is exact: any error comes from the network.
name: Burgers, scalar (adapted)
domain: {x: [0, 2*pi], y: [0, 2*pi]}
parameters:
  mu: 0.07
  gx: exp(-x^2/(4*mu)) + exp(-(x - 2*pi)^2/(4*mu))
  gy: exp(-y^2/(4*mu)) + exp(-(y - 2*pi)^2/(4*mu))
equation: u*(u_x + u_y) = mu*laplace(u)
exact: gx + gy
source: from exact
conditions: from exact
