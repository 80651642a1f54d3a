"""Files, frames and databases in; typed frames out."""

from injectlab.readers.options import ReadOptions
from injectlab.readers.reading import Reading
from injectlab.readers.sources import Data, read

__all__ = ["Data", "ReadOptions", "Reading", "read"]
