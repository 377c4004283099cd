"""Ask the host's package manager what a plan would really install."""
