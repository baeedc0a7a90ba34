package snapshot

import (
	"fmt"
	"slices"
	"strings"

	"binrelay/shared/change"
	"binrelay/shared/rules"
)

// Choose finds the tables that a user has typed, each once. A text is a name as database.table, or else a pattern.
// The argument what describes the candidates in an error, as in "captured table".
func Choose(typed []string, candidates []change.TableName, what string) ([]change.TableName, error) {
	var chosen []change.TableName
	seen := map[change.TableName]bool{}
	for _, text := range typed {
		matches, err := match(text, candidates, what)
		if err != nil {
			return nil, err
		}
		for _, name := range matches {
			if !seen[name] {
				chosen, seen[name] = append(chosen, name), true
			}
		}
	}
	return chosen, nil
}

func match(text string, candidates []change.TableName, what string) ([]change.TableName, error) {
	those := func(fits func(string) bool) []change.TableName {
		return slices.DeleteFunc(slices.Clone(candidates), func(name change.TableName) bool { return !fits(name.String()) })
	}
	named := those(func(name string) bool { return strings.EqualFold(name, text) })
	if exact := those(func(name string) bool { return name == text }); len(exact) == 1 {
		named = exact
	}
	switch {
	case len(named) == 1:
		return named, nil
	case len(named) > 1:
		return nil, fmt.Errorf("%q does not name one %s, but %d; write it in the table's own case", text, what, len(named))
	}
	pattern := make(rules.Patterns, 1)
	if err := pattern[0].UnmarshalText([]byte(text)); err != nil {
		return nil, fmt.Errorf("%q does not name one %s, and is no pattern: %w", text, what, err)
	}
	if matches := those(pattern.Match); len(matches) > 0 {
		return matches, nil
	}
	return nil, fmt.Errorf("%q does not name one %s; write database.table, a regular expression for that, or --all", text, what)
}
