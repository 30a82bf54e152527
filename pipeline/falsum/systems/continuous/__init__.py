"""Continuous dynamics with events, integrated for the ODE adapter and for an FMU's model exchange."""
