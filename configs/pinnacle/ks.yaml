# Kuramoto and Sivashinsky's equation, into chaos. The original codes no boundary conditions, and these are periodic.
name: KS
domain: {x: [0, 2*pi], t: [0, 1]}
equation: u_t + 100/16*u*u_x + 100/16^2*u_xx + 100/16^4*u_xxxx = 0
conditions:
  - u(0, t) = u(2*pi, t)
  - u(x, 0) = cos(x)*(1 + sin(x))
