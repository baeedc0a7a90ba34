package avro

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf16"
)

var (
	escaped       = regexp.MustCompile(`(?:_u[0-9a-f]{4})+`)
	beginsEscaped = regexp.MustCompile(`^_u[0-9a-f]{4}`)
)

// Name writes each character that Avro forbids in a name as _u and four hex digits. Text
// that looks so already has its underscore escaped, so two names never become one.
func Name(text string) string {
	var name strings.Builder
	for i, r := range text {
		switch {
		case r >= 'a' && r <= 'z', r >= 'A' && r <= 'Z', r >= '0' && r <= '9' && i > 0, r == '_' && !beginsEscaped.MatchString(text[i:]):
			name.WriteRune(r)
		default:
			for _, unit := range utf16.AppendRune(nil, r) {
				fmt.Fprintf(&name, "_u%04x", unit)
			}
		}
	}
	return name.String()
}

// unescape is the reverse of Name.
func unescape(name string) string {
	return escaped.ReplaceAllStringFunc(name, func(run string) string {
		var units []uint16
		for _, digits := range strings.Split(run, "_u")[1:] {
			unit, _ := strconv.ParseUint(digits, 16, 16) // the pattern has checked the digits
			units = append(units, uint16(unit))
		}
		return string(utf16.Decode(units))
	})
}
