# Allen–Cahn: the solution separates into phases with thin fronts. A known hard case for networks.
# A variant, with fixed ends, of the example of Raissi, Perdikaris and Karniadakis (2019).
name: Allen–Cahn
domain: {x: [-1, 1], t: [0, 1]}
equation: u_t = 0.001*u_xx + 5*(u - u^3)
conditions:
  - u(-1, t) = -1
  - u(1, t) = -1
  - u(x, 0) = x^2*cos(pi*x)
methods:
  - fdm: {tol: 1e-5}
  - ann: {time_limit: 45}
