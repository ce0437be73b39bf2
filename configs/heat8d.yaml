# The heat kernel in seven dimensions of space: with time, eight coordinates.
name: Heat in 7D and time
domain: {x1: [-2, 2], x2: [-2, 2], x3: [-2, 2], x4: [-2, 2], x5: [-2, 2], x6: [-2, 2], x7: [-2, 2], t: [0, 1]}
parameters: {r2: x1^2 + x2^2 + x3^2 + x4^2 + x5^2 + x6^2 + x7^2}
equation: u_t = laplace(u)
exact: exp(-r2/(4*(t + 1)))/(t + 1)^3.5
conditions: from exact
methods:
  - fdm: {order: 4, points: 6}
  - ann: {optimizer: elm, hidden: 240}
