#!/bin/sh
# Usage: envbuild-run COMMAND... Runs it as the unprivileged user, once the project's services answer.
if [ "$(id -u)" = 0 ]; then
    exec setpriv --reuid=tester --regid=tester --clear-groups env HOME=/home/tester USER=tester LOGNAME=tester "$0" "$@"
fi
. /etc/envbuild/variables.sh
[ $# -gt 0 ] || set -- bash
exec python /opt/envbuild/serve.py "$(cat /etc/envbuild/services.json)" "$@"
