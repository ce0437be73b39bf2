# Flow over a step. Adapted: p = 0 alone does not close the outlet, so v = 0 is added there.
name: NS2d-CG
domain: {x: [0, 4], y: [0, 2]}
parameters: {nu: 0.01}
region: x > 2 or y < 1
unknowns: [u, v, p]
equations:
  - u*u_x + v*u_y + p_x = nu*laplace(u)
  - u*v_x + v*v_y + p_y = nu*laplace(v)
  - u_x + v_y = 0
conditions:
  - u(0, y) = 4*y*(1 - y)
  - v(0, y) = 0
  - p(4, y) = 0
  - v(4, y) = 0
  - u = 0 on rest
  - v = 0 on rest
