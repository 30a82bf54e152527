"""The algorithms that answer goals about a transition system."""
