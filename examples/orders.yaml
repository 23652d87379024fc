# Have the orders changed? Text and missing values are compared; identifiers and dates are not.
data:
  path: data/orders_reference.csv
  versus: data/orders_weekly.csv
  exclude: [week]
model:
  type: mmd
