# Chicks on two diets, each weighed eight times. They share a growth curve, and each has an offset of its own.
# The diet's effect, truly 20, is judged against the spread among chicks, not among weighings.
data:
  path: data/growth.csv
  x: week
  y: weight
model:
  type: gp
  kernel: matern52() + group(chick)
  basis: [1, diet]
