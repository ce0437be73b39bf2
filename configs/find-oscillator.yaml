# Two constants from noisy readings, with no initial values: those are fitted too.
name: Finding a damped oscillator
domain: {t: [0, 20]}
unknowns: [y]
find: {omega: 1.5, c: 0.3}
data: {from: exact, points: 150, noise: 0.01, seed: 0}
equation: y'' + 2*c*y' + omega^2*y = 0
exact:
  y: exp(-c*t)*cos(sqrt(omega^2 - c^2)*t + 1)
  omega: 2
  c: 0.1
