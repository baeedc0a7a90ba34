package config

import "strings"

const typoDistance = 2

// Nearest returns the known word, of at least one, that the fewest edits make of the typed one. Case does not count.
func Nearest(typed string, known []string) (word string, distance int) {
	const longest = 400 // above any name, and it bounds the work
	typed = strings.ToLower(typed[:min(len(typed), longest)])
	for i, candidate := range known {
		if d := editDistance(typed, strings.ToLower(candidate)); i == 0 || d < distance {
			word, distance = candidate, d
		}
	}
	return word, distance
}

// suggest names the known word that is nearest to a mistyped one, or else all of them.
func suggest(typed string, known []string) string {
	if nearest, distance := Nearest(typed, known); distance <= typoDistance {
		return "did you mean " + nearest + "?"
	}
	return "use one of " + strings.Join(known, ", ")
}

func editDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0]++
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
