package condition

import (
	"errors"
	"unicode/utf8"
)

// The wildcards of a pattern, beside the bytes that must match as they are.
const (
	anyOne int16 = -1 - iota
	anyRun
)

type likePattern struct {
	parts []int16
	// binary says that _ stands for a byte, and not a character.
	binary bool
}

func compileLike(text string, escape rune, binary bool) (likePattern, error) {
	p, escaped := likePattern{binary: binary}, false
	for _, c := range []byte(text) {
		switch {
		case escaped:
			p.parts, escaped = append(p.parts, int16(c)), false
		case rune(c) == escape:
			escaped = true
		case c == '_':
			p.parts = append(p.parts, anyOne)
		case c == '%':
			p.parts = append(p.parts, anyRun)
		default:
			p.parts = append(p.parts, int16(c))
		}
	}
	if escaped {
		return p, errors.New("a pattern of LIKE ends in its escape character; double that character")
	}
	return p, nil
}

// matches goes back only to the last %, so its work is at most the product of the two lengths.
func (p likePattern) matches(value []byte) bool {
	part, at := 0, 0
	afterRun, runEnd := -1, 0
	for at < len(value) {
		switch more := part < len(p.parts); {
		case more && p.parts[part] == anyRun:
			part++
			afterRun, runEnd = part, at
			if part == len(p.parts) {
				return true
			}
		case more && p.parts[part] == anyOne:
			part, at = part+1, at+p.width(value[at:])
		case more && p.parts[part] == int16(value[at]):
			part, at = part+1, at+1
		case afterRun >= 0:
			runEnd += p.width(value[runEnd:])
			part, at = afterRun, runEnd
		default:
			return false
		}
	}
	for part < len(p.parts) && p.parts[part] == anyRun {
		part++
	}
	return part == len(p.parts)
}

func (p likePattern) width(value []byte) int {
	if p.binary {
		return 1
	}
	_, size := utf8.DecodeRune(value)
	return size
}
