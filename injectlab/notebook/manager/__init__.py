"""The Metadata Manager panel."""
