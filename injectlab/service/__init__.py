"""The hub service: it keeps a hub where only it can read, and decides every request."""
