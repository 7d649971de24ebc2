"""Leaving a user's process as fast as it was.

Networks and plugins hold the numerical libraries to one thread, which suits a worker. In a notebook that would slow
down all that the user computes afterwards.
"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

import cv2
from threadpoolctl import ThreadpoolController


@contextmanager
def given_back() -> Iterator[None]:
    """Restore each library's number of threads. One that is loaded meanwhile gets as many as the others had."""
    before = {pool.filepath: pool.num_threads for pool in ThreadpoolController().lib_controllers}
    usual = max(before.values(), default=0)
    opencv_threads = cv2.getNumThreads()
    torch_threads = sys.modules["torch"].get_num_threads() if "torch" in sys.modules else usual
    try:
        yield
    finally:
        cv2.setNumThreads(opencv_threads)
        for pool in ThreadpoolController().lib_controllers:
            count = before.get(pool.filepath, usual)
            if count and count != pool.num_threads:
                pool.set_num_threads(count)
        if torch_threads and "torch" in sys.modules:
            sys.modules["torch"].set_num_threads(torch_threads)
