# Data far from zero. The constant basis learns their level, and predictions return to it.
# With --set model.basis=none they fall to zero instead.
data:
  path: data/demo.csv
  x: x
  y: wave
model:
  type: gp
  kernel: rbf(variance=1, lengthscale=1)
  noise: 0.2
  basis: constant
