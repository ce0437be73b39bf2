# The lid-driven cavity, with a parabolic lid.
name: NS2d-C
domain: {x: [0, 1], y: [0, 1]}
parameters: {nu: 0.01}
unknowns: [u, v, p]
equations:
  - u*u_x + v*u_y + p_x = nu*laplace(u)
  - u*v_x + v*v_y + p_y = nu*laplace(v)
  - u_x + v_y = 0
conditions:
  - u(x, 1) = 4*x*(1 - x)
  - v(x, 1) = 0
  - u = 0 on rest
  - v = 0 on rest
  - p(0, 0) = 0
