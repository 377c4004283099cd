"""Causes that are read from a cluster's objects. The catalog has those found in text."""

from typing import Literal

KubeCause = Literal[
    "kube-cannot-start",
    "kube-gpus-busy",
    "kube-gpus-not-ready",
    "kube-image-pull",
    "kube-no-gpu-nodes",
    "kube-no-runtime",
    "kube-no-such-node",
    "kube-node-trouble",
    "kube-pod-lost",
    "kube-pod-refused",
    "kube-quota",
    "kube-scaling-up",
    "kube-suspended",
    "kube-too-many-gpus",
    "kube-unschedulable",
]
