# A rod with two modes, for all diffusivities over two decades. The solution is by separation of variables.
name: Heat for any diffusivity
domain: {x: [0, 1], t: [0, 1]}
family: {mu: [0.01, 1]}
equation: u_t = mu*u_xx
conditions:
  - u = 0 on boundary
  - u(x, 0) = sin(pi*x) + sin(2*pi*x)/2
exact: exp(-mu*pi^2*t)*sin(pi*x) + exp(-4*mu*pi^2*t)*sin(2*pi*x)/2
outputs:
  heat: integral(u)
