# Model checking by the IC3 of the program ABC, where the package pyosys is installed.
name: abc
