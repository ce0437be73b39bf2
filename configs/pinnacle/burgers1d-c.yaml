# Viscous Burgers: a sine steepens into a thin shock.
name: Burgers1d-C
domain: {x: [-1, 1], t: [0, 1]}
equation: u_t + u*u_x = 0.01/pi*u_xx
conditions:
  - u = 0 on boundary
  - u(x, 0) = -sin(pi*x)
