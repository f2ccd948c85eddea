"""Usage: python probe.py REQUEST EVENTS. Carries out a request, and streams what it sees as JSON lines."""

import os
import sys

if __name__ == "__main__":
    here = os.path.dirname(os.path.realpath(__file__))
    path = [entry for entry in sys.path if entry != here]
    sys.path[:] = [here] + path
    from _envbuild import supervisor

    # The package finds its other modules by itself, and the project must not see this folder.
    sys.path[:] = path
    supervisor.main(sys.argv[1], sys.argv[2])
