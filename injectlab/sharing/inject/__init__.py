"""The consumer's side: injecting, refreshing and detaching."""
