"""Running a command in this process, which is much quicker than starting one."""

import io
import json
import os
import warnings
from contextlib import redirect_stderr, redirect_stdout
from typing import NamedTuple
from unittest import mock

from lesionlab import cli


class Printed(NamedTuple):
    out: str
    err: str
    failed: bool


def printed(home, *words):
    out = io.TextIOWrapper(io.BytesIO(), "utf-8")
    err = io.StringIO()
    failed = False
    environment = mock.patch.dict(os.environ, LESIONLAB_HOME=str(home))
    with environment, redirect_stdout(out), redirect_stderr(err), warnings.catch_warnings():
        try:
            cli.main([str(word) for word in words])
        except SystemExit as ending:
            failed = bool(ending.code)
            err.write(str(ending.code))
    out.seek(0)
    return Printed(out.read(), err.getvalue(), failed)


def answer(home, *words):
    """Return a command's JSON."""
    result = printed(home, *words, "--json")
    assert not result.failed, result.err
    return json.loads(result.out)


def text(home, *words):
    result = printed(home, *words)
    assert not result.failed, result.err
    return result.out


def complaint(home, *words):
    """Return the message of a command that must fail."""
    result = printed(home, *words)
    assert result.failed
    return result.err
