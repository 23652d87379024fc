# Three batches of an enzyme share one affinity, and each has its own top speed.
data:
  path: data/enzyme.csv
  y: speed
model:
  type: custom
  predict: vmax*dose/(km + dose)
  derived:
    warming: vmax["warmed"]/vmax["control"]
params:
  vmax: {per: batch}
  km: {min: 0}
