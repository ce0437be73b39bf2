# A string with a slow and a fast mode. A known hard case for networks, which learn the slow one first.
# After Wang, Yu and Perdikaris (2022).
name: Wave, two modes
domain: {x: [0, 1], t: [0, 1]}
equation: u_tt = 4*u_xx
conditions:
  - u(0, t) = 0
  - u(1, t) = 0
  - u(x, 0) = sin(pi*x) + sin(4*pi*x)/2
  - u_t(x, 0) = 0
exact: sin(pi*x)*cos(2*pi*t) + sin(4*pi*x)*cos(8*pi*t)/2
