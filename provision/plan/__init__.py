"""Decide: pure functions that put the steps together, guard running work and undo runs."""
