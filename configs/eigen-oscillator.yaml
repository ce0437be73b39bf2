# The quantum oscillator's first excited state, which the guess picks. The ends are where it has fallen to 1e-13.
name: An eigenvalue of the quantum oscillator
domain: {x: [-8, 8]}
find: {E: 1}
equation: -psi''/2 + x^2/2*psi = E*psi
conditions:
  - psi(-8) = 0
  - psi(8) = 0
  - integral(psi^2) = 1
guess: x*exp(-x^2)
exact:
  psi: sqrt(2)*pi^(-1/4)*x*exp(-x^2/2)
  E: 1.5
