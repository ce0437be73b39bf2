# A heated block of five layers, each with a conductivity of its own that spans two decades. The data are made up.
name: Thermal block
domain: {x: [0, 1], y: [0, 1]}
family: {k1: [0.1, 10], k2: [0.1, 10], k3: [0.1, 10], k4: [0.1, 10], k5: [0.1, 10]}
parameters:
  k: where(x < 0.2, k1, where(x < 0.4, k2, where(x < 0.6, k3, where(x < 0.8, k4, k5))))
equation: -diff(k*u_x, x) - diff(k*u_y, y) = sin(pi*y) + x*sin(2*pi*y)
conditions:
  - u = 0 on boundary
outputs:
  average: mean(u)
