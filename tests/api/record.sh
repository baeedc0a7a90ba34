#!/bin/sh
# Writes released.tar.gz: the Go packages of a commit, without their comments and function bodies.
# With that file, check.sh needs no git history. This script needs GNU tar and goimports.
# Usage: record.sh COMMIT
set -eu
cd "$(dirname "$0")/../.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir "$work/module"

git archive -o "$work/sources.tar" "$1" go.mod go.sum '*.go' ':!*_test.go' ':!tests' ':!infra/cmd'
tar -xf "$work/sources.tar" -C "$work/module"
find "$work/module" -name '*.go' | while read -r file; do
	awk '
		body { body = $0 != "}"; next }
		/^[ \t]*\/\// && !/^\/\/go:build/ { next }
		/^func .*\{$/ { print $0 " panic(0) }"; body = 1; next }
		{ print }
	' "$file" >"$work/declarations"
	mv "$work/declarations" "$file"
done
(cd "$work/module" && GOWORK=off goimports -w .)
tar -cf "$work/released.tar" -C "$work/module" --sort=name --mtime=@0 --owner=0 --group=0 --numeric-owner --mode=u=rwX,go=rX .
gzip -9n <"$work/released.tar" >tests/api/released.tar.gz
