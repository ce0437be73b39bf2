# A two-point boundary value problem.
# The second form of problem 3 of Lagaris, Likas and Fotiadis (1998).
name: Lagaris problem 3, two-point
domain: {x: [0, 1]}
equation: u'' + u'/5 + u = -exp(-x/5)*cos(x)/5
conditions:
  - u(0) = 0
  - u(1) = exp(-1/5)*sin(1)
exact: exp(-x/5)*sin(x)
