# A plane wave that travels along the diagonal of a cube in nine dimensions: with time, ten coordinates.
name: Transport in 9D and time
domain: {x1: [0, 1], x2: [0, 1], x3: [0, 1], x4: [0, 1], x5: [0, 1], x6: [0, 1], x7: [0, 1], x8: [0, 1], x9: [0, 1], t: [0, 1]}
parameters: {s: x1 + x2 + x3 + x4 + x5 + x6 + x7 + x8 + x9}
equation: u_t + (u_x1 + u_x2 + u_x3 + u_x4 + u_x5 + u_x6 + u_x7 + u_x8 + u_x9)/9 = 0
exact: sin(s - t)
conditions: from exact
methods:
  - fdm: {order: 2, points: 4}
  - ann: {optimizer: elm, hidden: 480}
