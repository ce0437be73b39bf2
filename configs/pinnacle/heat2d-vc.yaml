# Heat with a diffusivity that varies. Adapted: that is made up, as the exponential of a smooth random field.
name: Heat2d-VC
domain: {x: [0, 1], y: [0, 1], t: [0, 5]}
parameters:
  wave(m, n): cos(m*pi*x)*cos(n*pi*y)
  g: >-
    0.30*wave(0, 1) - 0.29*wave(0, 2) + 0.18*wave(0, 3) - 2.34*wave(1, 0) + 0.70*wave(1, 1)
    - 0.60*wave(1, 2) + 0.82*wave(1, 3) - 0.22*wave(2, 0) + 0.74*wave(2, 1) - 0.74*wave(2, 2)
    + 0.18*wave(2, 3) - 0.44*wave(3, 0) - 0.23*wave(3, 1) + 0.01*wave(3, 2) - 0.11*wave(3, 3)
  a: exp(g/2)
equation: u_t = a*laplace(u) + 200*sin(pi*x)*sin(5*pi*y)*sin(pi*t)
conditions:
  - u = 0 on boundary
  - u(x, y, 0) = 0
