# Fast periodic transport. A known hard case for networks, which drift toward u = 0.
# After Krishnapriyan, Gholami, Zhe, Kirby and Mahoney (2021).
name: Convection
domain: {x: [0, 2*pi], t: [0, 1]}
parameters: {c: 30}
equation: u_t + c*u_x = 0
conditions:
  - u(0, t) = u(2*pi, t)      # periodic
  - u(x, 0) = sin(x)
exact: sin(x - c*t)
