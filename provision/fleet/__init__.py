"""Many hosts at once: their connections, workers and turns."""
