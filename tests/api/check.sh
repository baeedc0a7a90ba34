#!/bin/sh
# Fails if the Go packages outside tests/ have changed in a way that breaks a user of the release.
# Usage: check.sh PATH-OF-APIDIFF
set -eu
apidiff=$1
cd "$(dirname "$0")/../.."
here=$PWD/tests/api
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

"$apidiff" -m -w "$work/new.zip" binrelay
cd "$work"
tar -xzf "$here/released.tar.gz"
# In a workspace, the name binrelay would mean the present packages again.
GOWORK=off "$apidiff" -m -w old.zip binrelay
# apidiff exits with 0 whatever it finds.
"$apidiff" -m -incompatible old.zip new.zip >reported

# apidiff objects to a type that has moved and left an alias, although its users still compile.
# So each such type is compared with what its new package declares, member by member.
sed -n 's|^- \./\([^.]*\)\.\([A-Za-z0-9]*\): changed from \2 to \(binrelay/.*\)\.\2$|binrelay/\1 \3 \2|p' reported >moves
while read -r from to type; do
	{ echo "$from" && unzip -p old.zip "$from.x"; } >old.package
	{ echo "$to" && unzip -p new.zip "$to.x"; } >new.package
	"$apidiff" -incompatible -allow-internal old.package new.package >moved
	sed -nE "/^- (\(\*)?${type}[.):]|: value changed/s|^- |- ./${from#binrelay/}.|p" moved >>reported
done <moves
awk -f "$here/moved.awk" moves reported >breaks

if [ -s breaks ]; then
	echo 'These changes break users of the released Go packages. Keep the old names, in a released.go if they have moved:' >&2
	sort -u breaks >&2
	exit 1
fi
echo 'The released Go API is intact.'
