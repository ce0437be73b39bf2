# A pulse in two media. Adapted: their border is made up, as the zeros of a smooth random field, and the equation is in
# divergence form, as the original's reference has it.
name: Wave2d-CG
domain: {x: [-1, 1], y: [-1, 1], t: [0, 5]}
parameters:
  wave(m, n): cos(m*pi*(x + 1)/2)*cos(n*pi*(y + 1)/2)
  g: >-
    0.40*wave(0, 1) + 0.56*wave(0, 2) + 0.98*wave(1, 0) - 0.09*wave(1, 1)
    - 0.91*wave(1, 2) - 0.60*wave(2, 0) - 0.13*wave(2, 1) - 1.13*wave(2, 2)
  c: where(g > 0, 12, 1)
equation: u_tt = diff(c*u_x, x) + diff(c*u_y, y)
conditions:
  - u_n = 0 on boundary
  - u(x, y, 0) = exp(-((x + 0.5)^2 + y^2)/0.18)
  - u_t(x, y, 0) = 0
