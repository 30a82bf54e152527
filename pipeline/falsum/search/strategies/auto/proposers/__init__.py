"""One module per proposer, each with a `PROPOSER` class. `auto` uses all that are here."""
