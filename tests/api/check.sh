#!/bin/sh
# Fails if the Go packages outside tests/ have changed in a way that breaks a user of the release.
# Usage: check.sh PATH-OF-APIDIFF
set -eu
cd "$(dirname "$0")/../.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

tar -xzf tests/api/released.tar.gz -C "$work"
# In a workspace, the name binrelay would mean the present packages on both sides.
(cd "$work" && GOWORK=off "$1" -m -w released.api binrelay)
# apidiff exits with 0 whatever it finds.
"$1" -m -incompatible "$work/released.api" binrelay >"$work/breaks"
if [ -s "$work/breaks" ]; then
	echo 'These changes break users of the released Go packages. Keep the old names, in a released.go if they have moved:' >&2
	cat "$work/breaks" >&2
	exit 1
fi
echo 'The released Go API is intact.'
