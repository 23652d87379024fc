# Which weeks differ from the reference? Only the second file has the column week.
data:
  path: data/orders_reference.csv
  versus: data/orders_weekly.csv
  group_by: week
model:
  type: mmd
