"""Tools that a build asks for while it runs. envbuild locks and installs them, then starts the build again."""

from __future__ import absolute_import

import json
import os
import re

MYPY = False
if MYPY:
    from typing import Any  # noqa: F401


def require(request, out, requirements):
    # type: (dict[str, Any], str, Any) -> None
    """Stops the build unless each requirement names an installed tool or was asked for before."""
    if hasattr(requirements, "splitlines"):
        requirements = requirements.splitlines()
    lines = [str(requirement).split("#")[0].strip() for requirement in requirements or []]
    missing = [line for line in lines if line and line not in request["asked"] and not _installed(request, line)]
    if missing and not request["settled"]:
        with open(os.path.join(out, "needs.json"), "w") as stream:
            json.dump(missing, stream)
        # No `except` in a setup.py may carry on without them.
        os._exit(1)


def _installed(request, line):
    # type: (dict[str, Any], str) -> bool
    name = re.split(r"[^\w.\[-]", line)[0]
    return re.sub(r"[-_.]+", "-", name).lower() in request["tools"]
