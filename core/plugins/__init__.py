"""Users' own color spaces, descriptors and classifiers, from files, entry points, scripts and notebooks.

A plugin is declared, then frozen with all that its code refers to, and enters the registry under the digest of that.
"""

from lesionlab.core.plugins.declarations import classifier, color_space, descriptor
from lesionlab.core.plugins.loading import Status, folder, refresh, statuses

__all__ = ["Status", "classifier", "color_space", "descriptor", "folder", "refresh", "statuses"]
