# Gray and Scott's reaction and diffusion. The original codes no boundary conditions, and these are periodic.
name: GS
domain: {x: [-1, 1], y: [-1, 1], t: [0, 200]}
unknowns: [u, v]
equations:
  - u_t = 1e-5*laplace(u) + 0.04*(1 - u) - u*v^2
  - v_t = 5e-6*laplace(v) - 0.1*v + u*v^2
conditions:
  - u(-1, y, t) = u(1, y, t)
  - u(x, -1, t) = u(x, 1, t)
  - v(-1, y, t) = v(1, y, t)
  - v(x, -1, t) = v(x, 1, t)
  - u(x, y, 0) = 1 - exp(-80*((x + 0.05)^2 + (y + 0.02)^2))
  - v(x, y, 0) = exp(-80*((x - 0.05)^2 + (y - 0.02)^2))
