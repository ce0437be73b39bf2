# Lagaris's problem 5 as a well-known Poisson tutorial trains it, but with correct second derivatives.
# docs/paper.md describes the tutorial and its two faults.
name: Poisson tutorial
domain: {x: [0, 1], y: [0, 1]}
equation: u_xx + u_yy = exp(-x)*(x - 2 + y^3 + 6*y)
conditions: from exact
exact: exp(-x)*(x + y^3)
methods:
  - ann: {optimizer: adam, learning_rate: 1e-3, steps: 30000, hidden: 16, activation: tanh, points: 10, sampling: uniform}
