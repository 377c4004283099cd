"""Training: jobs on a host or a cluster, their benchmarks, and clusters on GKE."""
