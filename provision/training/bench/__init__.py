"""Training speed: measure it, read it from logs, and compare it."""
