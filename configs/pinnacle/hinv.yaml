# A diffusivity from made-up readings with much noise. It is known on the boundary, and u has no condition.
name: HInv
domain: {x: [-1, 1], y: [-1, 1], t: [0, 1]}
parameters:
  S: sin(pi*x)*sin(pi*y)
  f: exp(-t)*((4*pi^2 - 1)*S + pi^2*(2*S^2 - cos(pi*x)^2*sin(pi*y)^2 - sin(pi*x)^2*cos(pi*y)^2))
find:
  a(x, y): 1
data: {from: exact, points: 2500, noise: 0.1}
equation: u_t - diff(a*u_x, x) - diff(a*u_y, y) = f
conditions:
  - a = 2 on boundary
exact: {u: exp(-t)*S, a: 2 + S}
