# A screened Poisson equation on a square with four holes of different sizes.
name: Poisson2d-CG
domain: {x: [-1, 1], y: [-1, 1]}
shapes:
  holes: disc(0.5, 0.5, 0.2) or disc(0.4, -0.4, 0.4) or disc(-0.2, -0.7, 0.1) or disc(-0.6, 0.5, 0.3)
region: not holes
equation: -laplace(u) + 64*u = 10*(17 + x^2 + y^2)*sin(pi*x)*sin(4*pi*y)
conditions:
  - u = 1 on holes
  - u = 0.2 on rest
