# A damped, forced first-order ODE.
# Problem 2 of Lagaris, Likas and Fotiadis (1998).
name: Lagaris problem 2
domain: {x: [0, 2]}
equation: u' + u/5 = exp(-x/5)*cos(x)
conditions:
  - u(0) = 0
exact: exp(-x/5)*sin(x)
