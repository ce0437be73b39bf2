# The unsteady Burgers system that Yin, Wei and Wang (2020) leave open.
# The Cole–Hopf transform of their φ solves it with no source.
name: Burgers, unsteady system
domain: {x: [0, 2*pi], y: [0, 2*pi], t: [0, 0.5]}
unknowns: [u, v]
parameters:
  mu: 1
  s: 4*mu*(t + 1)
  gx: exp(-(x - 4*t)^2/s) + exp(-(x - 4*t - 2*pi)^2/s)
  gy: exp(-(y - 4*t)^2/s) + exp(-(y - 4*t - 2*pi)^2/s)
  phi: gx + gy
equations:
  - u_t + u*u_x + v*u_y = mu*laplace(u)
  - v_t + u*v_x + v*v_y = mu*laplace(v)
exact:
  u: 4 - 2*mu*diff(phi, x)/phi
  v: 4 - 2*mu*diff(phi, y)/phi
conditions: from exact
