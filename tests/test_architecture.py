"""import-linter checks the imports (`.ci/lint`). It cannot see a store that is reached through a `Lab`."""

import re

import pytest
from support import ROOT

REACH_INTO_A_STORE = re.compile(
    r"\b(?:lab\(\)|_?lab|_?backend|workspace)\.(?:cells|datasets|studies|features|database)\.\w+"
)


@pytest.mark.parametrize("folder", ["ui", "pages", "lesionlab"])
def test_pages_commands_and_the_api_leave_the_stores_to_the_service(folder):
    sources = [path.read_text("utf-8") for path in (ROOT / folder).rglob("*.py")]
    assert sources
    assert [found for source in sources for found in REACH_INTO_A_STORE.findall(source)] == []
