# A channel with a pulsing inlet. Adapted: p = 0 alone does not close the outlet, so v = 0 is added there.
name: NS2d-LT
domain: {x: [0, 2], y: [0, 1], t: [0, 5]}
parameters: {nu: 0.01}
unknowns: [u, v, p]
equations:
  - u_t + u*u_x + v*u_y + p_x = nu*laplace(u)
  - v_t + u*v_x + v*v_y + p_y = nu*laplace(v) - sin(pi*x)*sin(pi*y)*sin(pi*t)
  - u_x + v_y = 0
conditions:
  - u(0, y, t) = sin(pi*y)*(sin(pi*t) + sin(3*pi*t) + sin(5*pi*t))
  - v(0, y, t) = 0
  - p(2, y, t) = 0
  - v(2, y, t) = 0
  - u = 0 on rest
  - v = 0 on rest
  - u(x, y, 0) = 0
  - v(x, y, 0) = 0
