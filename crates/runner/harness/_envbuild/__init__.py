"""The part of envbuild that runs inside an environment: standard library only, CPython 2.7 and 3.4 or later."""
