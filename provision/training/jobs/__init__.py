"""Training jobs: containers on a host that outlive the connection."""
