"""Usage: python serve.py SERVICES COMMAND... Starts the services that the JSON lists, then becomes the command."""

import json
import os
import signal
import sys

if __name__ == "__main__":
    sys.path.insert(0, os.path.dirname(os.path.realpath(__file__)))
    from _envbuild import services

    for problem in services.start(json.loads(sys.argv[1])):
        sys.stderr.write("warning: %s\n" % problem)
    # Python ignores these, and a command would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    try:
        os.execvp(sys.argv[2], sys.argv[2:])
    except OSError as error:
        sys.stderr.write("%s: %s\n" % (sys.argv[2], error.strerror))
        sys.exit(127)
