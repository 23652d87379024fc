# A simulator fitted by MMD, which needs no likelihood. An RBF kernel does not see the far outliers.
# From a distant start, leave it out: the default kernel pulls from anywhere.
data:
  path: data/simulator_observed.csv
model:
  type: mmd
  task: fit
  kernel: rbf(lengthscale=1.5)
  simulator:
    - normal(mean[0], sd[0])
    - normal(mean[1], sd[1])
params:
  mean: [0, 0]
  sd: {start: [1, 1], min: 0}
