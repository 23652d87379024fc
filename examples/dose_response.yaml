# A four-parameter dose-response curve. The doses include a zero control.
data:
  path: data/dose_response.csv
  y: response
model:
  type: custom
  predict: bottom + (top - bottom) / (1 + (dose/ic50)^hill)
params:
  bottom: 0
  top: 100
  ic50: {start: 1, min: 0}
  hill: 1
