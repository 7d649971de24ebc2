"""The engine. It imports neither Streamlit nor DuckDB."""

__version__ = "0.3.0"
