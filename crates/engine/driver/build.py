"""Usage: python build.py REQUEST OUT. Builds the current folder into one wheel in OUT, with no network.

A build that needs more tools lists them in OUT/needs.json and stops.
"""

import json
import os
import sys

if __name__ == "__main__":
    from _envbuild_driver import backends, downloads, reads

    # The build must not see this folder.
    del sys.path[0]
    with open(sys.argv[1]) as stream:
        request = json.load(stream)
    out = sys.argv[2]
    if request["watch"]:
        reads.watch(request["watch"], os.path.join(out, "reads.json"))
    downloads.report()
    backends.build(request, out)
