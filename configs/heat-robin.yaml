# A rod that is insulated at one end and cools at the other, by separation of variables.
# The Robin coefficient k tan(k) makes cos(k x) a mode.
name: Heat with a Robin end
domain: {x: [0, 1], t: [0, 1]}
parameters: {k: 1}
equation: u_t = u_xx
conditions:
  - u_x(0, t) = 0
  - u_x(1, t) + k*tan(k)*u(1, t) = 0
  - u(x, 0) = cos(k*x)
exact: exp(-k^2*t)*cos(k*x)
