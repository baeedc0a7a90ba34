package explain

import (
	"fmt"
	"slices"
	"strings"

	"binrelay/shared/change"
	"binrelay/shared/config"
)

// Pinned lists the tables that have a topic.
func Pinned(pins change.Pins) (names []change.TableName) {
	for name, pin := range pins {
		if !pin.Retired && name != change.RetirementName(pin.Topic) {
			names = append(names, name)
		}
	}
	slices.SortFunc(names, change.TableName.Compare)
	return names
}

// Suggest returns the end of a sentence that names the nearest table, or nothing if there is none.
func Suggest(typed string, known []change.TableName) string {
	if len(known) == 0 {
		return ""
	}
	spelled := make([]string, len(known))
	for i, name := range known {
		spelled[i] = name.String()
		if !strings.Contains(typed, ".") {
			spelled[i] = name.Table
		}
	}
	nearest, _ := config.Nearest(typed, spelled)
	return fmt.Sprintf("; did you mean %q?", known[slices.Index(spelled, nearest)])
}
