# Heat with a nonlinear source, over a long time.
name: Heat2d-LT
domain: {x: [0, 1], y: [0, 1], t: [0, 100]}
equation: u_t = 0.001*laplace(u) + 5*sin(u^2)*(1 + 2*sin(pi*t/4))*sin(4*pi*x)*sin(2*pi*y)
conditions:
  - u = 0 on boundary
  - u(x, y, 0) = sin(4*pi*x)*sin(3*pi*y)
