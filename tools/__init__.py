"""Programs for working on injectlab. They are not installed with it."""
