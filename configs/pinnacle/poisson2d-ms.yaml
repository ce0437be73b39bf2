# Twenty-five materials, whose conductivities run from 0.13 to 88. Adapted: the blocks' values are made up, and the
# equation is in divergence form, as the original's paper has it.
name: Poisson2d-MS
domain: {x: [-10, 10], y: [-10, 10]}
parameters:
  pick(s, c1, c2, c3, c4, c5): where(s < -6, c1, where(s < -2, c2, where(s < 2, c3, where(s < 6, c4, c5))))
  a: >-
    pick(x,
    pick(y, 0.53, 0.13, 36, 6.4, 59),
    pick(y, 5.6, 1.8, 12, 5, 0.81),
    pick(y, 1.4, 88, 9.8, 11, 3.7),
    pick(y, 1.9, 23, 4.8, 1.7, 4.6),
    pick(y, 1.4, 7.6, 33, 1.6, 52))
  level: >-
    pick(x,
    pick(y, -0.67, 0.15, -0.84, -0.22, 0.05),
    pick(y, -0.43, -0.70, -0.68, -0.82, -1.57),
    pick(y, -0.26, 0.40, 0.91, 0.65, 2.46),
    pick(y, 0.32, -0.46, 1.87, -1.05, 0.97),
    pick(y, -0.96, 0.35, -1.97, 0.90, -0.16))
  height: >-
    pick(x,
    pick(y, -0.97, 1.68, 0.77, 0.05, -0.75),
    pick(y, -0.04, -0.16, 0.72, 0.80, -0.67),
    pick(y, -0.55, -0.53, -1.35, -0.59, -0.09),
    pick(y, 0.69, 1.32, -0.81, 0.55, -0.44),
    pick(y, 2.08, -0.05, 0.50, -0.94, -0.81))
  f: level + height*sin(pi*(x + 10)/4)*sin(pi*(y + 10)/4)
equation: diff(a*u_x, x) + diff(a*u_y, y) + f = 0
conditions:
  - u_n + u = 0 on boundary
