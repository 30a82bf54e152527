"""Studies as papers report them: statistics, tables and curves."""
