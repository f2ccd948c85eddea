# Puts the files of the test patch $1 back as they are in the folder $2, and applies it. No other file is reset.
set -e
git apply --numstat -z "$1" >/tmp/files
# A renamed file has its old name in the reversed patch.
git apply --numstat -z --reverse "$1" >>/tmp/files
PRISTINE=$2 xargs -0 -r sh -ec '
    tab=$(printf "\t")
    for entry; do
        file=${entry#*"$tab"*"$tab"}
        rm -rf "./$file"
        if [ -e "$PRISTINE/$file" ] || [ -L "$PRISTINE/$file" ]; then
            mkdir -p "$(dirname "./$file")"
            cp -a "$PRISTINE/$file" "./$file"
        fi
    done' sh </tmp/files
exec git apply --verbose "$1"
