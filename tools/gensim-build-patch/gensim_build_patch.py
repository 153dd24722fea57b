"""Lets gensim 4.4.0, which has no wheel for Python 3.14, compile from its source distribution.

The distribution ships C files from an older Cython, which do not compile on Python 3.14. gensim's
setup.py generates them again if they are missing, but the distribution lacks `fastss.pyx`. uv
installs this plugin into gensim's build environment only (see `[tool.uv]` in pyproject.toml).
"""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from setuptools import Distribution

# gensim imports these names at start-up. Only its Levenshtein index calls them; LDA does not.
FASTSS_STUB = """\
def editdist(*args, **kwargs):
    raise NotImplementedError("This build of gensim omits gensim.similarities.fastss.")

FastSS = editdist
"""


def patch_sources(distribution: Distribution) -> None:
    """Delete the generated C files, and add a stub for the missing `fastss.pyx`."""
    stub_path = Path("gensim/similarities/fastss.pyx")
    if distribution.get_name() != "gensim" or stub_path.exists():
        return
    for extension in distribution.ext_modules or ():
        for source in extension.sources:
            Path(source).unlink(missing_ok=True)
    stub_path.write_text(FASTSS_STUB, encoding="utf-8")
