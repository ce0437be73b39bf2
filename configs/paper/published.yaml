# Every published value that `pdebench tables` shows, as printed. No other number in its output is stored.
paper:
  source: >-
    Yin, Wei and Wang (2020), Advances in Applied Mathematics 9(12), 2228–2235,
    doi:10.12677/AAM.2020.912260, Tables 1 to 3.
  table1:
    - {time: 0.05 s, error: "0.001"}
    - {time: 0.03 s, error: 0.2–0.3, dw: "0.87"}
    - {time: 0.5 s, error: 0.01–0.1, dw: "0.23"}
    - {time: 4 s, error: 0.001–0.005, dw: "0.02"}
    - {time: 4 s, error: 0.001–0.005, dw: "0.02"}
  table2:
    - {time: 0.03 s, error: "0.001"}
    - {time: 0.03 s, error: 0.2–0.3, dw: "0.87"}
    - {time: 0.5 s, error: 0.05–0.2, dw: "0.23"}
    - {time: 3 s, error: 0.001–0.005, dw: "0.02"}
    - {time: 3 s, error: 0.001–0.005, dw: "0.02"}
    - {time: 6 s, error: 0.001–0.005, dw: "0.02"}
  table3:
    - {time: 0.03 s, error: 0.3–0.6, dw: "0.9"}
    - {time: 0.5 s, error: 0.05–0.2, dw: "0.23"}
    - {time: 3 s, error: 0.01–0.08, dw: "0.05"}
  small_step: "0.1"       # the max Δw below which the paper expects a small error
  small_error: "0.005"    # the upper end of the error that it reports there

lagaris:
  source: Lagaris, Likas and Fotiadis (1998), arXiv physics/9705023, Table 1.
  # The network's maximum deviation, the same on and off the training points.
  network: {"5": 5e-7, "6": 1.5e-3, "7": 6e-6, "8": 1.5e-5}

tutorial:
  source: The Poisson tutorial that docs/paper.md describes.
  time: 180 s
  mean_squared_error: 1.15e-6
