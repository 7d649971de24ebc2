"""Plugins for the tests, written as users write them."""

import textwrap

PRELUDE = "import lesionlab, numpy as np\n"

TONES = '''
@lesionlab.descriptor("tones")
def tones(channel, mask):
    """How often each of 16 tones occurs."""
    return np.bincount(channel.ravel() >> 4, minlength=16)
'''

EXTRA_TREES = """
from sklearn.ensemble import ExtraTreesClassifier
lesionlab.classifier("extra-trees", ExtraTreesClassifier(n_estimators=20))
"""

LUV = """
import cv2
@lesionlab.color_space("luv", channels=["L", "u", "v"], title="Luv")
def luv(rgb):
    return cv2.cvtColor(rgb, cv2.COLOR_RGB2Luv)
"""


def write_plugin(home, name, *texts):
    """Put a file into a workspace's plugins folder."""
    file = home / "plugins" / name
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(PRELUDE + "".join(map(textwrap.dedent, texts)), "utf-8")
    return file
