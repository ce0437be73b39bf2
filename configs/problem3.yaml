# A second-order initial value problem.
# Problem 3 of Lagaris, Likas and Fotiadis (1998); problem3-bvp has its other form.
name: Lagaris problem 3
domain: {x: [0, 2]}
equation: u'' + u'/5 + u = -exp(-x/5)*cos(x)/5
conditions:
  - u(0) = 0
  - u'(0) = 1
exact: exp(-x/5)*sin(x)
