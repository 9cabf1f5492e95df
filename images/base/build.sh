#!/bin/sh
# Builds the base image's one layer, as root in a container with no network.
# Usage: build.sh SUITE PACKAGE,PACKAGE,...   Reads the repository /packages; writes /out/layer.tar.
set -eu

mmdebstrap --mode=root --variant=essential --include="$2" \
    --dpkgopt=force-unsafe-io \
    --dpkgopt='path-exclude=/usr/share/doc/*' \
    --dpkgopt='path-include=/usr/share/doc/*/copyright' \
    --dpkgopt='path-exclude=/usr/share/info/*' \
    --dpkgopt='path-exclude=/usr/share/locale/*' \
    --dpkgopt='path-exclude=/usr/share/man/*' \
    --aptopt='APT::Sandbox::User "root"' \
    --customize-hook='cd "$1" && rm -f etc/hostname etc/resolv.conf etc/apt/sources.list' \
    "$1" /out/layer.tar "deb [trusted=yes] copy:///packages ./"
