# The cases are in ../pinnacle. `best` is the least relative L2 error that was published, and `by` its method.
title: PINNacle
source: >-
  The cases and published errors are those of Hao et al. (2024), arXiv 2306.08827, whose networks took 20,000 steps on a
  GPU. The errors were read from a third party's extraction of the main table of version 2, not from the paper.
cases:
  burgers1d-c:
    {best: 1.33e-2, by: L-BFGS, remark: "The original's reference is itself 1.33e-2 off, so its errors cannot fall below that."}
  burgers2d-c: {best: 0.260, by: LRA, adapted: Made-up initial waves of the same kind}
  poisson2d-c: {best: 1.23e-2, by: NTK}
  poisson2d-cg: {best: 1.43e-2, by: NTK}
  poisson3d-cg: {best: 0.102, by: LRA}
  poisson2d-ms: {best: 0.590, by: MultiAdam, adapted: "Made-up materials of the same kind, in divergence form"}
  heat2d-vc: {best: 0.212, by: LRA, adapted: A made-up diffusivity of the same kind}
  heat2d-ms: {best: 1.73e-2, by: L-BFGS}
  heat2d-cg: {best: 2.39e-2, by: LAAF}
  heat2d-lt: {best: 0.999, by: several}
  ns2d-c: {best: 3.60e-2, by: LAAF}
  ns2d-cg: {best: 8.24e-2, by: LAAF, adapted: v = 0 is added at the outlet}
  ns2d-lt: {best: 0.970, by: L-BFGS, adapted: v = 0 is added at the outlet}
  wave1d-c: {best: 9.79e-2, by: NTK}
  wave2d-cg: {best: 0.794, by: GAAF, adapted: "Made-up media of the same kind, in divergence form"}
  wave2d-ms: {best: 0.982, by: vPINN, adapted: Two standing modes in place of a solution that is none}
  gs: {best: 7.99e-2, by: FBPINN}
  ks: {best: 0.957, by: LRA, remark: The README of jaxpi gives 0.161.}
  pnd: {best: 4.58e-4, by: LRA, counts: false, remark: "The lift alone solves it, so it counts as no win."}
  hnd: {best: 1.19e-4, by: L-BFGS}
  pinv: {best: 1.96e-2, by: vPINN, adapted: The source has its right signs}
  hinv: {best: 1.19e-2, by: vPINN, remark: "That published error is disputed; the next is 5.09e-2, by LRA."}
