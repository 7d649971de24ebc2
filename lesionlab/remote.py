"""What a Dask worker runs. The task stays bytes until this package is imported and has made `core` importable."""

import pickle


def call(payload: bytes) -> bytes:
    from core.study.worker import run

    return pickle.dumps(run(*pickle.loads(payload)), pickle.HIGHEST_PROTOCOL)
