"""Episodes of a Gymnasium environment, for its adapter."""
