"""Check that what the catalog points at still exists. This runs here, and on no host."""
