"""The source uses only what Streamlit, Plotly and zipfile document. Their other names can change in any release."""

import ast

import pytest
from support import ROOT

SOURCE_FOLDERS = ["core", "lesionlab", "pages", "service", "store", "ui"]
LIBRARIES = {"streamlit", "plotly", "zipfile"}
# Those that Streamlit's bundled guide imports. All else is reached as `st.name`.
DOCUMENTED_STREAMLIT_MODULES = {"streamlit", "streamlit.delta_generator", "streamlit.typing"}
# Importing Streamlit also makes its inner modules attributes of `st`.
STREAMLIT_INTERNALS = {"auth_util", "config", "elements", "proto", "runtime", "url_util", "user_info", "web"}
NAMED_TUPLE_NAMES = {"_asdict", "_fields", "_make", "_replace"}


def is_private(name):
    return name.startswith("_") and not name.endswith("__")


def is_undocumented(dotted_name):
    library, *rest = dotted_name.split(".")
    if library not in LIBRARIES:
        return False
    if any(is_private(part) for part in rest):
        return True
    return library == "streamlit" and bool(rest) and rest[0] in STREAMLIT_INTERNALS


def defined_names(source):
    names = set()
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            names.add(node.name)
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            names.add(node.id)
        elif isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store) and ast.unparse(node.value) == "self":
            names.add(node.attr)
    return names


def private_uses(source, own_names=()):
    """List the undocumented modules and names of the libraries that some source code imports or uses.

    An object's type is unknown here, so any `figure._name` counts that is not among the project's `own_names`.
    """
    nodes = list(ast.walk(ast.parse(source)))
    modules = []
    full_names = {}  # of what is imported, by its name in this source
    for node in nodes:
        if isinstance(node, ast.Import):
            modules += [alias.name for alias in node.names]
            full_names |= {alias.asname or alias.name: alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            modules.append(node.module or "")
            full_names |= {alias.asname or alias.name: f"{node.module}.{alias.name}" for alias in node.names}

    found = {name for name in full_names.values() if is_undocumented(name)}
    found |= {name for name in modules if name.split(".")[0] == "streamlit"} - DOCUMENTED_STREAMLIT_MODULES
    imports_a_library = any(name.split(".")[0] in LIBRARIES for name in modules)
    for node in nodes:
        if isinstance(node, ast.Attribute):
            first, _, rest = ast.unparse(node).partition(".")
            is_foreign_private = imports_a_library and is_private(node.attr) and node.attr not in own_names
            if is_foreign_private or is_undocumented(f"{full_names.get(first, first)}.{rest}"):
                found.add(ast.unparse(node))
    return sorted(found)


@pytest.mark.parametrize(
    "source",
    [
        "from streamlit.auth_util import is_authlib_installed",
        "from streamlit.errors import StreamlitAuthError",
        "from streamlit import runtime",
        "import streamlit.url_util",
        "import streamlit as st; st.runtime.exists()",
        "import streamlit as st; st._main",
        "import zipfile; zipfile._EndRecData(file)",
        "from zipfile import _EndRecData",
        "import plotly.io._json",
        "import plotly.graph_objects as go; figure._data",
    ],
)
def test_a_private_use_is_found(source):
    assert private_uses(source)


def test_the_source_uses_no_private_api():
    paths = [ROOT / "streamlit_app.py"]
    for folder in SOURCE_FOLDERS:
        paths += (ROOT / folder).rglob("*.py")
    sources = {path.relative_to(ROOT): path.read_text("utf-8") for path in paths}
    own_names = NAMED_TUPLE_NAMES.union(*map(defined_names, sources.values()))
    uses = [f"{path}: {use}" for path, source in sources.items() for use in private_uses(source, own_names)]
    assert not uses, "\n".join(uses)
