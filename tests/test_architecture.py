import ast

import pytest
from support import ROOT

LAYERS = ["core", "store", "service", "ui", "pages"]
LIBRARIES = {"streamlit": {"ui", "pages"}, "plotly": {"ui"}, "duckdb": {"store"}}


@pytest.mark.parametrize("layer", LAYERS)
def test_imports_go_one_way(layer):
    imported = set()
    for path in (ROOT / layer).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                imported |= {(getattr(node, "module", None) or name.name).split(".")[0] for name in node.names}
    forbidden = set(LAYERS[LAYERS.index(layer) + 1 :]) | {
        name for name, users in LIBRARIES.items() if layer not in users
    }
    assert imported and not imported & forbidden
