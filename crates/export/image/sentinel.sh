#!/bin/sh
# Usage: envbuild-sentinel [INSTANCE [COMMIT]]. Prints what this image was made for, or fails if that is something else.
[ $# -gt 0 ] || exec cat /etc/envbuild/sentinel.json
exec /opt/miniconda3/envs/testbed/bin/python -ES -c '
import sys
sys.path.remove("")
import json
made = json.load(open("/etc/envbuild/sentinel.json"))
for field, wanted in zip(["instance_id", "commit"], sys.argv[1:]):
    if made[field] != wanted:
        sys.exit("error: the %s of this image is %s, not %s\nhint: export an image for this instance" % (field, made[field], wanted))
' "$@"
