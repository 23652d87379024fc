# Newton's law of cooling, fitted to a workbook. docs/tutorial.md goes through it.
data:
  path: data/cooling.xlsx
  y: degrees
model:
  type: custom
  predict: room + excess * exp(-minutes/tau)
  derived:
    drinkable: tau * log(excess/(55 - room))
params: [room, excess, tau]
