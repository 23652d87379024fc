# A forecast of CO2. The basis carries the growth, so it goes on beyond the data. The kernels are fitted in turn and ranked.
# Then: train predict out/forecast/model.json --ahead 120 --components
data:
  path: data/co2_monthly.csv
  x: year
  y: co2
model:
  type: gp
  basis: quadratic
  kernel:
    - matern32() + periodic(period=1)
    - matern12() + periodic(period=1)
