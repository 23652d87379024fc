# A struck bar rings and dies away. No parameter has a starting value: the fit searches for them.
data:
  path: data/ringdown.csv
  y: volts
model:
  type: custom
  predict: offset + height * exp(-seconds/decay) * cos(2*pi*pitch*seconds + phase)
params: [offset, height, decay, pitch, phase]
