# Optuna's samplers, with the extra `optuna`. Add a sampler's own options as +strategy.multivariate=true.
name: optuna
sampler: tpe  # or cmaes, gp (needs PyTorch), nsgaii, qmc, random
