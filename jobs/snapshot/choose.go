package snapshot

import (
	"fmt"
	"slices"
	"strings"

	"binrelay/shared/change"
)

// Choose finds the tables that a user has typed as database.table, each once.
// The argument what describes the candidates in an error, as in "captured table".
func Choose(typed []string, candidates []change.TableName, what string) ([]change.TableName, error) {
	var chosen []change.TableName
	for _, text := range typed {
		matches := slices.DeleteFunc(slices.Clone(candidates), func(name change.TableName) bool { return !strings.EqualFold(name.String(), text) })
		if len(matches) > 1 {
			matches = slices.DeleteFunc(matches, func(name change.TableName) bool { return name.String() != text })
		}
		if len(matches) != 1 {
			return nil, fmt.Errorf("%q does not name one %s; write database.table, or --all", text, what)
		}
		if !slices.Contains(chosen, matches[0]) {
			chosen = append(chosen, matches[0])
		}
	}
	return chosen, nil
}
