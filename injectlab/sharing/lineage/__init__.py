"""The graph of projects, packages and workbooks, as notebooks and the sidebar both show it."""
