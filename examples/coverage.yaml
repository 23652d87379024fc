# Read coverage at three times, along each gene. The distance between successive
# curves, over the time between them, is the elongation rate in kb a minute.
data:
  path: data/coverage.csv
  x: position / 1000
  y: [min5, min10, min15]
  group_by: gene
model:
  type: pwlr
  gap: 2
  monotone: true
  times: [5, 10, 15]
