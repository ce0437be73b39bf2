# Heat with very different diffusivities along the two axes.
name: Heat2d-MS
domain: {x: [0, 1], y: [0, 1], t: [0, 5]}
equation: u_t = u_xx/(500*pi)^2 + u_yy/pi^2
conditions:
  - u = 0 on boundary
  - u(x, y, 0) = sin(20*pi*x)*sin(pi*y)
exact: sin(20*pi*x)*sin(pi*y)*exp(-1.0016*t)
