"""The engine. It imports neither Streamlit nor DuckDB."""
