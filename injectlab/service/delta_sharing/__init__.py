"""The read calls of the Delta Sharing protocol, for readers who have no injectlab."""
