# Do two tables differ, and in which columns?
data:
  path: data/drift_reference.csv
  versus: data/drift_current.csv
model:
  type: mmd
