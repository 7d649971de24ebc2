"""Lesion Lab's version, where the engine can read it: a worker process never loads the command line's package."""

__version__ = "0.2.0"
