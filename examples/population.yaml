# The drug of absorption.yaml again, with the subjects as a sample from a population.
data:
  path: data/absorption.csv
  y: conc
model:
  type: custom
  let: {ke: log(2)/half_life}
  predict: dose/exp(log_volume) * ka/(ka - ke) * (exp(-ke*hours) - exp(-ka*hours))
  derived: {typical_volume: exp(log_volume)}
params:
  ka: {start: 1, min: 0}
  half_life: {start: 4, min: 0}
  log_volume: {start: 3, random: subject}
