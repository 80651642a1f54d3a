"""Files, frames and databases in; typed frames out."""

from injectlab.readers.options import ReadOptions
from injectlab.readers.read_source import Data, read
from injectlab.readers.result import Reading

__all__ = ["Data", "ReadOptions", "Reading", "read"]
