"""Builds the C extension. Everything else about the package is in pyproject.toml."""

from setuptools import setup

setup(cffi_modules=["native/build.py:ffi"])
