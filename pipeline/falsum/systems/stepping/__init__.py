"""Systems that advance a sample at a time, so that a run can be short, or branch from an earlier one."""
