"""The study specification, its expansion into cells, and the runner."""
