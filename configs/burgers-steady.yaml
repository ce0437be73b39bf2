# The steady Burgers system behind example 3 of Yin, Wei and Wang (2020).
# The solution is the Cole–Hopf transform of their φ at t = 0; the sources make it steady.
name: Burgers, steady system
domain: {x: [0, 2*pi], y: [0, 2*pi]}
unknowns: [u, v]
parameters:
  mu: 1
  gx: exp(-x^2/(4*mu)) + exp(-(x - 2*pi)^2/(4*mu))
  gy: exp(-y^2/(4*mu)) + exp(-(y - 2*pi)^2/(4*mu))
  phi: gx + gy
equations:
  - u*u_x + v*u_y = mu*laplace(u)
  - u*v_x + v*v_y = mu*laplace(v)
exact:
  u: 4 - 2*mu*diff(phi, x)/phi
  v: 4 - 2*mu*diff(phi, y)/phi
source: from exact
conditions: from exact
