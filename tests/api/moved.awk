# Prints the lines of apidiff's report, except those that differ only in the package of a moved type.
# The first file has a line for each move: old package, new package, type.
FILENAME == ARGV[1] {
	bare[$1 "." $3] = bare[$2 "." $3] = bare[$3] = $3
	next
}

function unqualified(text,    result, name) {
	while (match(text, /[A-Za-z0-9_][A-Za-z0-9_.\/-]*/)) {
		name = substr(text, RSTART, RLENGTH)
		if (name in bare) {
			name = bare[name]
			moved = 1
		}
		result = result substr(text, 1, RSTART - 1) name
		text = substr(text, RSTART + RLENGTH)
	}
	return result text
}

split($0, parts, ": changed from ") == 2 && split(parts[2], sides, " to ") == 2 {
	moved = 0
	if (unqualified(sides[1]) == unqualified(sides[2]) && moved) next
}

{ print }
