"""Tables whose rows stay in other tools' files."""
