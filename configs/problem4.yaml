# Two coupled nonlinear ODEs.
# Problem 4 of Lagaris, Likas and Fotiadis (1998).
name: Lagaris problem 4
domain: {x: [0, 3]}
unknowns: [u, v]
equations:
  - u' = cos(x) + u^2 + v - (1 + x^2 + sin(x)^2)
  - v' = 2*x - (1 + x^2)*sin(x) + u*v
conditions:
  - u(0) = 0
  - v(0) = 1
exact: {u: sin(x), v: 1 + x^2}
