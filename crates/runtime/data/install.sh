# Installs the Debian packages in /envbuild/in, without root and without a network.
set -eu
export DEBIAN_FRONTEND=noninteractive FAKEROOTDONTTRYCHOWN=1

# A pulled image has no fakeroot yet.
if ! command -v fakeroot-sysv >/dev/null; then
    for deb in /envbuild/in/fakeroot_*.deb /envbuild/in/libfakeroot_*.deb; do
        dpkg-deb --fsys-tarfile "$deb" | tar -x -C / --no-overwrite-dir ./usr
    done
fi

mkdir -p /run/lock
fakeroot-sysv apt-get install --yes --quiet --no-install-recommends --allow-downgrades \
    -o APT::Sandbox::User=root -o Dpkg::Use-Pty=false -o Dpkg::Options::=--force-confold \
    -o Dir::Etc::SourceList=/dev/null -o Dir::Etc::SourceParts=/dev/null /envbuild/in/*.deb

# Services get fresh data folders when they start, and logs only make equal roots differ.
rm -rf /var/lib/mysql/* /var/cache/apt/*.bin /var/cache/debconf/*-old /var/lib/dpkg/*-old
find /var/log -type f -delete
