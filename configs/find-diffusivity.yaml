# One constant from exact readings. Give `noise` to see its standard error.
name: Finding a diffusivity
domain: {x: [0, 1], t: [0, 1]}
find: {D: 1}
data: {from: exact, points: 200}
equation: u_t = D*u_xx
conditions:
  - u = 0 on boundary
  - u(x, 0) = sin(pi*x) + sin(3*pi*x)/2
exact:
  u: exp(-D*pi^2*t)*sin(pi*x) + exp(-9*D*pi^2*t)*sin(3*pi*x)/2
  D: 0.1
