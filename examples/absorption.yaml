# A drug passes from the gut to the blood, and is cleared from there. Each subject has a volume of their own.
data:
  path: data/absorption.csv
  y: conc
model:
  type: custom
  let: {ke: log(2)/half_life}
  ode:
    time: hours
    states:
      gut: {initial: dose, rate: -ka*gut}
      blood: {initial: 0, rate: ka*gut - ke*blood}
  series: subject
  predict: blood/volume
  derived: {clearance: ke*volume}
  constraints: [ka >= ke]  # Swapping the two rates gives the same curve.
params:
  ka: {start: 1, min: 0}
  half_life: {start: 4, min: 0}
  volume: {start: 20, min: 0, per: subject}
