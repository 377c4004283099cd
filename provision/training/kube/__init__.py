"""Training jobs on a Kubernetes cluster, which does the scheduling."""
