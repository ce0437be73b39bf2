# A heat exchanger: a plate with seventeen holes, each with a Robin condition.
name: Heat2d-CG
domain: {x: [-8, 8], y: [-12, 12], t: [0, 3]}
shapes:
  large: >-
    disc(4, 3, 1) or disc(-4, 3, 1) or disc(4, -3, 1) or disc(-4, -3, 1) or
    disc(4, 9, 1) or disc(-4, 9, 1) or disc(4, -9, 1) or disc(-4, -9, 1) or
    disc(0, 0, 1) or disc(0, 6, 1) or disc(0, -6, 1)
  small: >-
    disc(3.2, 6, 0.4) or disc(-3.2, 6, 0.4) or disc(3.2, -6, 0.4) or disc(-3.2, -6, 0.4) or
    disc(3.2, 0, 0.4) or disc(-3.2, 0, 0.4)
region: not large and not small
equation: u_t = laplace(u)
conditions:
  - u(x, y, 0) = 0
  - u_n = 5 - u on large
  - u_n = 1 - u on small
  - u_n = 0.1 - u on rest
