# Laplace's equation on a square with four round holes.
name: Poisson2d-C
domain: {x: [-0.5, 0.5], y: [-0.5, 0.5]}
shapes:
  holes: disc(0.3, 0.3, 0.1) or disc(-0.3, 0.3, 0.1) or disc(-0.3, -0.3, 0.1) or disc(0.3, -0.3, 0.1)
region: not holes
equation: laplace(u) = 0
conditions:
  - u = 0 on holes
  - u = 1 on rest
