"""What this machine has to offer."""

import os

import psutil

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
MEMORY = psutil.virtual_memory().total  # bytes
