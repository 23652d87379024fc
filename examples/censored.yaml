# Weibull lifetimes that shorten with heat. A part that failed adds its log density.
# One that outlived the test adds only the log of the chance of lasting that long.
data:
  path: data/lifetimes.csv
model:
  type: custom
  loss: >
    (hours/(life60*exp(heat*(temperature - 60))))^shape
    - failed*(log(shape/hours) + shape*(log(hours/life60) - heat*(temperature - 60)))
  likelihood: true
params:
  life60: 1000
  heat: 0
  shape: 1
