# A string with two modes.
name: Wave1d-C
domain: {x: [0, 1], t: [0, 1]}
equation: u_tt = 4*u_xx
conditions:
  - u = 0 on boundary
  - u(x, 0) = sin(pi*x) + 0.5*sin(4*pi*x)
  - u_t(x, 0) = 0
exact: sin(pi*x)*cos(2*pi*t) + 0.5*sin(4*pi*x)*cos(8*pi*t)
