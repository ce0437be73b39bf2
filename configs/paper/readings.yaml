# Does any reasonable reading of Yin, Wei and Wang (2020) reproduce their rows? `pdebench tables` runs every
# combination of the choices that the paper leaves open, and counts those that land in each published band.
# This grid was fixed before it was first run. It is never to be adjusted to what lands, and the main reading of
# experiments.yaml, which is one of its points, is never to be chosen from it.

# Each is written like an entry of a problem file's `methods`. A random start has seed 0, and the slope a is 1.
grid:
  - fdm: {solver: gauss-seidel, points: [5, 10, 15, 20, 30]}
  - ann:
      optimizer: paper
      hidden: &width [5, 10, 20]                  # half and twice Lagaris's
      learning_rate: &step [0.003, 0.01, 0.1]     # the main reading's, and the two usual ones
      loss: &loss [sum, mean]
      start: &start [stated, random]
      bound: scale
      decay: [0.9, 0.95, 0.99]                    # a bound of 0.005, 0.08 or 0.6 at T = 50
  - ann: {optimizer: paper, hidden: *width, learning_rate: *step, loss: *loss, start: *start, bound: stop, decay: 0.95}

# By table: the methods that have published rows, and what is added to each of their entries.
tables:
  table1: {fdm: {}, ann: {steps: [1, 10, 50]}}
  table2: {fdm: {}, ann: {steps: [1, 10, 50, 100]}}
  table3: {ann: {steps: [1, 50, 100], factor: [printed, unit]}}
