"""The one parser of source code: what a file defines and imports, and fingerprints of it."""

from .definitions import Outline, Symbol, outline
from .fingerprints import WHOLE_FILE, fingerprints
from .languages import language_of

__all__ = ["WHOLE_FILE", "Outline", "Symbol", "fingerprints", "language_of", "outline"]
