"""Clusters on Google Kubernetes Engine, through the user's own gcloud."""
