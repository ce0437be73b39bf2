# What `pdebench tables` runs, besides readings.yaml.
# Each row is written like an entry of a problem file's `methods`.
# A row of the paper's trainer is run from its stated start, and from a random one with each seed.
seeds: 5

experiments:
  # Yin, Wei and Wang (2020). The rows follow published.yaml.
  table1:
    problem: problem8
    rows:
      - &fdm {fdm: {solver: gauss-seidel, points: 10}}
      - &t1 {ann: {optimizer: paper, steps: 1}}
      - &t10 {ann: {optimizer: paper, steps: 10}}
      - &t50 {ann: {optimizer: paper, steps: 50}}
      - &sweep {ann: {optimizer: paper, steps: 50, slope: &slopes [0.8, 0.85, 0.9, 0.95, 1, 1.05, 1.1, 1.15, 1.2]}}
  table2:
    problem: problem5
    rows: [*fdm, *t1, *t10, *t50, *sweep, {ann: {optimizer: paper, steps: 100, slope: *slopes}}]
  table3:
    problem: burgers-scalar
    rows:
      - *t1
      - *t50
      - &t100 {ann: {optimizer: paper, steps: 100}}
      - fdm: {order: 2, points: 257}      # not in the paper; 10 nodes would miss bumps this narrow
  # Two labelled readings of Table 3: with its factor x(2π - x)y(2π - y) scaled to the unit square, and its inputs too.
  table3unit:
    problem: burgers-scalar
    rows:
      - ann: {optimizer: paper, steps: 1, factor: unit}
      - ann: {optimizer: paper, steps: 50, factor: unit}
      - ann: {optimizer: paper, steps: 100, factor: unit}
  table3square: {problem: paper/burgers-unit-square, rows: [*t1, *t50, *t100]}
  figure4: {problem: burgers-scalar, rows: [*t10, {ann: {optimizer: paper, steps: 10, factor: unit}}]}

  # The other two readings of the bound, for the claim that Δw needs one.
  bounds1: {problem: problem8, rows: &bounds [{ann: {optimizer: paper, steps: 50, bound: [stop, none]}}]}
  bounds2: {problem: problem5, rows: *bounds}
  bounds3: {problem: burgers-scalar, rows: *bounds}

  # This project's best network and best FDM.
  best5: {problem: problem5, rows: &best [{ann: {tol: 1e-10}}, {fdm: {tol: 1e-10}}]}
  best6: {problem: problem6, rows: [{ann: {tol: 1e-8}}, {fdm: {tol: 1e-8}}]}
  best7: {problem: problem7, rows: *best}
  best8: {problem: problem8, rows: *best}
  best3: {problem: burgers-scalar, rows: [{ann: {tol: 1e-8}}, {fdm: {tol: 1e-8}}]}

  # Lagaris, Likas and Fotiadis (1998): 10 sigmoid units on 10x10 even points. They give no number of steps.
  lagaris5:
    problem: problem5
    rows: &lagaris
      - ann: {optimizer: bfgs, steps: 1500, hidden: 10, activation: sigmoid, points: 10, sampling: uniform, seed: [0, 1, 2, 3, 4]}
      - ann: {optimizer: lm, steps: 150, hidden: 10, activation: sigmoid, points: 10, sampling: uniform, seed: [0, 1, 2, 3, 4]}
  lagaris6: {problem: problem6, rows: *lagaris}
  lagaris7: {problem: problem7, rows: *lagaris}
  lagaris8: {problem: problem8, rows: *lagaris}

  # With no rows, the problem file's own methods run.
  tutorial: {problem: tutorial}
