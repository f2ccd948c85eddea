# Sourced, as conda's script is. An image holds one environment, so activating it is all that `conda` can do here.
. /etc/envbuild/variables.sh

conda() {
    case "${1-} ${2-testbed}" in
    "activate testbed" | "activate base" | "activate /opt/miniconda3/envs/testbed") . /etc/envbuild/variables.sh ;;
    "deactivate "*) ;;
    *) /opt/miniconda3/bin/conda "$@" ;;
    esac
}
