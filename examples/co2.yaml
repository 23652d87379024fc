# CO2 at Mauna Loa: a slow rise, a yearly cycle whose shape drifts, irregular years, and weather.
# Only the period is given. Everything else is learned from the marginal likelihood.
data:
  path: data/co2_monthly.csv
  x: year
  y: co2
model:
  type: gp
  kernel: rbf() + rbf() * periodic(period=1) + rq() + rbf()
