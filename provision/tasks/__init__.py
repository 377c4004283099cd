"""What each task does with its hosts, apart from flags and printing."""
