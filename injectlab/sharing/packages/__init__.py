"""The publisher's side: packages and their versions."""
