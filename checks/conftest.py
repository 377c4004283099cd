"""Lets `pytest --hosts=ssh://dgx1 checks` work. `verify` does not read this file."""

from provision.verify.standalone import pytest_addoption, pytest_configure

__all__ = ["pytest_addoption", "pytest_configure"]
