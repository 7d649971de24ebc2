"""Jobs, the processes and clusters that run their tasks, and the limits of this machine."""
