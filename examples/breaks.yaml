# Where does one gene's coverage start to fall, and where does it end?
data:
  path: data/coverage.csv
  x: position / 1000
  y: min10
  where: gene == "beta"
model:
  type: pwlr
  segments: 3
