# Bratu's problem along its lower branch, up to near the fold at lambda = 3.5138.
name: Bratu up to the fold
domain: {x: [0, 1]}
family: {lambda: [0, 3.4]}
equation: u'' + lambda*exp(u) = 0
conditions:
  - u(0) = 0
  - u(1) = 0
outputs:
  peak: u(0.5)
