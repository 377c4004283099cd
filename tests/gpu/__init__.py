"""`make test-gpu`: the product on this machine's own GPUs."""
