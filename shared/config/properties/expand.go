package properties

import (
	"errors"
	"strings"
)

const (
	maxReferences = 1000
	maxValueBytes = 1 << 20
)

// Expand replaces ${name} and ${name:default}, which may be nested, as Canal does.
// A name that lookup lacks and that has no default gives nothing, and is listed in unset.
func Expand(text string, lookup func(name string) (string, bool)) (expanded string, unset []string, err error) {
	e := expander{lookup: lookup}
	expanded = e.expand(text)
	if e.exhausted() {
		return "", nil, errors.New("its ${…} refer to each other without end, or expand to more than 1 MiB")
	}
	return expanded, e.unset, nil
}

type expander struct {
	lookup            func(string) (string, bool)
	unset             []string
	references, bytes int
}

func (e *expander) exhausted() bool { return e.references > maxReferences || e.bytes > maxValueBytes }

func (e *expander) expand(text string) string {
	var out strings.Builder
	for !e.exhausted() {
		before, rest, found := strings.Cut(text, "${")
		end := closingBrace(rest)
		if !found || end < 0 {
			break
		}
		e.references++
		name, fallback, hasFallback := strings.Cut(e.expand(rest[:end]), ":")
		value, set := e.lookup(name)
		e.bytes += len(value)
		if set {
			fallback = e.expand(value)
		} else if !hasFallback {
			e.unset = append(e.unset, name)
		}
		out.WriteString(before + fallback)
		text = rest[end+1:]
	}
	return out.String() + text
}

func closingBrace(text string) int {
	depth := 0
	for i := range len(text) {
		switch text[i] {
		case '{':
			depth++
		case '}':
			if depth--; depth < 0 {
				return i
			}
		}
	}
	return -1
}
