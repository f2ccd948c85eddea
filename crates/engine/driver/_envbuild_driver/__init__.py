"""Builds one source tree inside a container. It runs on CPython 2.7 and 3.4 onwards."""
