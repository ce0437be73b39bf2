# Poisson's equation with a solution that oscillates faster and faster in x.
# Problem 6 of Lagaris, Likas and Fotiadis (1998).
name: Lagaris problem 6
domain: {x: [0, 1], y: [0, 1]}
parameters: {a: 3}
equation: laplace(u) = 0
exact: exp(-(a*x + y)/5)*sin(a^2*x^2 + y)
source: from exact          # adds the forcing that makes `exact` a solution
conditions: from exact      # Dirichlet data on all four sides
