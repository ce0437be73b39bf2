# A cube with four round holes, two materials and a source that oscillates.
name: Poisson3d-CG
domain: {x: [0, 1], y: [0, 1], z: [0, 1]}
parameters:
  k: where(z < 0.5, 8, 10)
  r2: x^2 + y^2 + z^2
  f: 20*exp(sin(pi*x) + sin(10*pi*y) + sin(5*pi*z))*(r2 - 1)/(r2 + 1) + 100*sin(pi*x)*sin(10*pi*y)*sin(5*pi*z)
shapes:
  holes: ball(0.4, 0.3, 0.6, 0.2) or ball(0.6, 0.7, 0.6, 0.2) or ball(0.2, 0.8, 0.7, 0.1) or ball(0.6, 0.2, 0.3, 0.1)
region: not holes
equation: -laplace(u) + k^2*u = f
conditions:
  - u_n = 0 on boundary
