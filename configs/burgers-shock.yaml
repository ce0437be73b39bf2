# Viscous Burgers: a sine steepens into a thin shock at x = 0. A known hard case for networks.
# The setting of Raissi, Perdikaris and Karniadakis (2019). It has no closed form, so a reference is computed.
name: Burgers shock
domain: {x: [-1, 1], t: [0, 1]}
parameters: {nu: 0.01/pi}
equation: u_t + u*u_x = nu*u_xx
conditions:
  - u(-1, t) = 0
  - u(1, t) = 0
  - u(x, 0) = -sin(pi*x)
methods:
  - fdm: {tol: 1e-5}
  - ann: {time_limit: 45}
