// Package zone finds the time zone in which TIMESTAMP values are written: the
// MySQL server's, or one that is configured, and never this process's.
package zone

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // a container may have no zone files
)

var (
	offsetPattern = regexp.MustCompile(`^([+-])(\d\d?):([0-5]\d)$`)

	// Names without an area are left out. Abbreviations are ambiguous, and
	// "Local" and "localtime" would load the zone of this machine.
	namePattern = regexp.MustCompile(`^[A-Z][A-Za-z]+(/[\w+-]+)+$`)
)

const (
	maxOffset = 14 * 60 * 60
	remedy    = "use an offset such as +08:00, UTC, or a full name such as Asia/Shanghai"
)

// Parse reads the setting mysql.time_zone: an offset as MySQL writes it, UTC,
// or an Area/Location name.
func Parse(name string) (*time.Location, error) {
	if fixed, ok := parseOffset(name); ok {
		return fixed, nil
	}
	switch {
	case strings.EqualFold(name, "UTC"), strings.EqualFold(name, "GMT"):
		return time.UTC, nil
	case strings.EqualFold(name, "SYSTEM"), strings.EqualFold(name, "Local"):
		return nil, fmt.Errorf("time zone %q depends on the machine: leave it out to follow the MySQL server, or %s", name, remedy)
	case !namePattern.MatchString(name):
		return nil, fmt.Errorf("time zone %q is ambiguous or misspelt: %s", name, remedy)
	}
	location, err := time.LoadLocation(name)
	if err != nil {
		return nil, fmt.Errorf("%w: %s", err, remedy)
	}
	return location, nil
}

func parseOffset(name string) (*time.Location, bool) {
	parts := offsetPattern.FindStringSubmatch(name)
	if parts == nil {
		return nil, false
	}
	hours, _ := strconv.Atoi(parts[2]) // the pattern lets only digits through
	minutes, _ := strconv.Atoi(parts[3])
	seconds := (hours*60 + minutes) * 60
	if seconds > maxOffset {
		return nil, false
	}
	if parts[1] == "-" {
		seconds = -seconds
	}
	return time.FixedZone(name, seconds), true
}
