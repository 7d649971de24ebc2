"""Compare color spaces, descriptors and classifiers on dermoscopy images. For research, not diagnosis."""

from pathlib import Path

__version__ = "0.3.0"

# In a wheel, `core`, `store`, `service`, `ui` and the app lie in this package. In a checkout they lie beside it.
APP = Path(__file__).resolve().parent
if not (APP / "streamlit_app.py").exists():
    APP = APP.parent
    __path__.append(str(APP))
