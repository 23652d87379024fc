# conda-forge's diffrax needs a JAX of its own time. With this Python: compare.py ode_lotka_volterra
name: gradfit-diffrax
channels: [conda-forge]
dependencies:
  - python=3.12
  - diffrax=0.5.1
  - equinox=0.11.10
  - jax=0.4.28
  - jaxlib=0.4.28=cpu*
  - scipy
