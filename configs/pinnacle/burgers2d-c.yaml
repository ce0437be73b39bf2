# Viscous Burgers in a periodic plane. Adapted: the initial waves are made up, with random amplitudes and phases of the
# original's kind. They have period 1, so one cell stands for the original's sixteen copies.
name: Burgers2d-C
domain: {x: [0, 1], y: [0, 1], t: [0, 1]}
parameters:
  wave(m, n, phase): sin(2*pi*(m*x + n*y) + phase)
  u0: >-
    0.56 + 0.45*wave(0, 1, 4.54) + 0.39*wave(0, 2, 0.57) + 0.15*wave(0, 3, 1.97)
    + 0.11*wave(1, 0, 5.18) + 0.19*wave(1, 1, 5.98) + 0.15*wave(1, 2, 4.32) + 0.08*wave(1, 3, 6.07)
    + 0.15*wave(2, 0, 5.44) + 0.16*wave(2, 1, 4.85) + 0.16*wave(2, 2, 0.22) + 0.10*wave(2, 3, 0.89)
    + 0.23*wave(3, 0, 2.48) + 0.47*wave(3, 1, 5.61) + 0.41*wave(3, 2, 3.86) + 0.15*wave(3, 3, 0.15)
  v0: >-
    -0.94 + 0.06*wave(0, 1, 0.93) + 0.16*wave(0, 2, 1.76) + 0.22*wave(0, 3, 3.50)
    + 0.33*wave(1, 0, 1.44) + 0.24*wave(1, 1, 4.10) + 0.20*wave(1, 2, 2.10) + 0.24*wave(1, 3, 1.75)
    + 0.39*wave(2, 0, 2.60) + 0.32*wave(2, 1, 5.34) + 0.22*wave(2, 2, 1.45) + 0.18*wave(2, 3, 1.48)
    + 0.43*wave(3, 0, 0.11) + 0.15*wave(3, 1, 4.36) + 0.12*wave(3, 2, 5.99) + 0.04*wave(3, 3, 3.67)
unknowns: [u, v]
equations:
  - u_t + u*u_x + v*u_y = 0.001*laplace(u)
  - v_t + u*v_x + v*v_y = 0.001*laplace(v)
conditions:
  - u(0, y, t) = u(1, y, t)
  - u(x, 0, t) = u(x, 1, t)
  - v(0, y, t) = v(1, y, t)
  - v(x, 0, t) = v(x, 1, t)
  - u(x, y, 0) = u0
  - v(x, y, 0) = v0
