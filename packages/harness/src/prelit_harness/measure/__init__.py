"""Run scripts in fresh processes, and work out what the runs show."""
