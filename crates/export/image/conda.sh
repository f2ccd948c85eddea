#!/bin/sh
# Stands in for conda where a harness starts a command through it.
case "${1-}" in
run)
    shift
    while :; do
        case "${1-}" in
        -n | --name | -p | --prefix) shift 2 ;;
        --no-capture-output | --live-stream) shift ;;
        *) break ;;
        esac
    done
    . /etc/envbuild/variables.sh
    exec "$@"
    ;;
shell.*) exec cat /opt/miniconda3/bin/activate ;;
esac
echo "error: this image has no conda, and one environment: testbed" >&2
echo "hint: \`conda activate testbed\` and \`conda run\` work; /etc/envbuild/lock.toml lists the packages" >&2
exit 1
