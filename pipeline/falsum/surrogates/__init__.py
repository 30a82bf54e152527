"""What is learned from simulations, in order to predict others."""
