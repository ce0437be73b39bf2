# A linear first-order ODE with variable coefficients.
# Problem 1 of Lagaris, Likas and Fotiadis (1998).
name: Lagaris problem 1
domain: {x: [0, 1]}
parameters:
  q: (1 + 3*x^2)/(1 + x + x^3)      # a parameter may be a formula in the coordinates
equation: u' + (x + q)*u = x^3 + 2*x + x^2*q
conditions:
  - u(0) = 1
exact: exp(-x^2/2)/(1 + x + x^3) + x^2
