# Installs again, with the environment's own tools, the projects whose folders the file $1 lists.

# Builds compare times in whole seconds, and a borrowed product may be as young as the patch.
git diff --name-only -z HEAD | xargs -0 -r touch -c -d '2 seconds' --
while read -r folder; do
    # A build in place serves where pip is absent or may not write.
    (
        cd "./$folder" &&
            { python -m pip install --no-deps --no-build-isolation -e . || python setup.py egg_info build_ext --inplace; }
    ) </dev/null || exit
done <"$1"
