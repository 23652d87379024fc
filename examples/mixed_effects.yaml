# A linear effect of slope -5 beneath a curved one. The kernel takes up the curve,
# so the basis recovers the slope.
data:
  path: data/demo.csv
  x: x
  y: bowl
model:
  type: gp
  kernel: linear2(variance=1)
  noise: 0.1
  basis: linear
