package config

import (
	"encoding"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"binrelay/shared/config/canallist"
	"binrelay/shared/config/properties"
)

// canalKeys are the properties that hold for the server, or for one destination.
// Their methods give a zero value for a bad one, and keep the first error.
type canalKeys struct {
	*canalFolder
	file    string
	entries map[string]properties.Entry
	err     error
}

func (k *canalKeys) fail(key string, err error) {
	if err != nil && k.err == nil {
		k.err = fmt.Errorf("%s: %w", k.where(key), err)
	}
}

func (k *canalKeys) failf(key, format string, args ...any) { k.fail(key, fmt.Errorf(format, args...)) }

func (k *canalKeys) where(key string) string {
	if entry, given := k.entries[key]; given {
		return entry.Where + ": " + key
	}
	return k.file + ": " + key
}

// overridden reports whether a BINRELAY_ variable gives what a key would, or the process has no use for it.
func (k *canalKeys) overridden(variable string) bool {
	return k.environ[variable] != "" || k.environ[variable+"_FILE"] != "" || k.unused.has(variable)
}

// expanded returns one reading of a key's value, with its ${…} replaced.
func (k *canalKeys) expanded(key string, reading func(properties.Entry) string) (text string, unset []string) {
	k.read[key] = true
	text, unset, err := properties.Expand(reading(k.entries[key]), func(name string) (string, bool) {
		if value, set := k.environ[name]; set {
			return value, true
		}
		entry, given := k.entries[name]
		k.read[name] = k.read[name] || given
		return reading(entry), given
	})
	k.fail(key, err)
	return text, unset
}

func asValue(entry properties.Entry) string   { return entry.Value }
func asMeant(entry properties.Entry) string   { return entry.Meant }
func asLiteral(entry properties.Entry) string { return entry.Literal }

// secret takes a value exactly as Canal does, since any character may be part of it.
func (k *canalKeys) secret(key string) Secret {
	text, unset := k.expanded(key, asValue)
	if len(unset) > 0 {
		k.notice("%s: a ${…} in it is not set, and counts as empty", k.where(key))
	}
	if strings.TrimSpace(text) == "" {
		return ""
	}
	if tidy(text) != text || quoted.MatchString(text) {
		k.notice("%s: the spaces, quotes or comment at its end are part of the value, as in Canal", k.where(key))
	}
	return Secret(text)
}

var (
	trailingComment = regexp.MustCompile(`(^|\s)#.*`)
	quoted          = regexp.MustCompile(`^["'‘“].*["'’”]$`)
)

func tidy(text string) string { return strings.TrimSpace(trailingComment.ReplaceAllString(text, "")) }

func (k *canalKeys) tidied(key string, reading func(properties.Entry) string) string {
	text, unset := k.expanded(key, reading)
	for _, name := range unset {
		k.notice("%s: %q is not set, and counts as empty", k.where(key), name)
	}
	if tidy(text) != strings.TrimSpace(text) {
		k.notice("%s: the comment is left out, though %s takes it for part of the value", k.where(key), k.program)
	}
	if quoted.MatchString(tidy(text)) {
		k.failf(key, "is in quotes, which a properties file takes as part of the value; remove them")
	}
	return tidy(text)
}

func (k *canalKeys) text(key string) string { return k.tidied(key, asValue) }

// firstSet returns the first of two keys that has a value, or else the second.
func (k *canalKeys) firstSet(winner, other string) string {
	k.read[other] = true
	if k.text(winner) != "" {
		return winner
	}
	return other
}

func (k *canalKeys) flag(key string, unset bool) bool {
	text := strings.ToLower(k.text(key))
	if text != "" && text != "true" && text != "false" {
		k.failf(key, "%q is neither true nor false", text)
	}
	return text == "true" || text == "" && unset
}

// number returns 0 for a key without a value.
func (k *canalKeys) number(key string, least, most int64) int64 {
	text := k.text(key)
	number, err := strconv.ParseInt(text, 10, 64)
	if text != "" && (err != nil || number < least || number > most) {
		k.failf(key, "%q is not a whole number from %d to %d", text, least, most)
		return 0
	}
	return number
}

func (k *canalKeys) parse(key, text string, into encoding.TextUnmarshaler) {
	k.fail(key, into.UnmarshalText([]byte(text)))
}

var backslashes = regexp.MustCompile(`\\+`)

// list returns a list of patterns as its author meant it, and says where Canal reads it otherwise.
func (k *canalKeys) list(key string) string {
	list := backslashes.ReplaceAllString(k.tidied(key, asMeant), `\`)
	if k.entries[key].Legacy && strings.ContainsFunc(list, func(r rune) bool { return r > '~' }) {
		k.fail(key, errors.New("the value is not UTF-8; save the file as UTF-8"))
	}
	slips := canallist.Slips(list)
	java, _ := k.expanded(key, asValue)
	if strings.Count(tidy(java), `\`) < strings.Count(list, `\`) {
		slips = append(slips, "a single backslash")
	} else if tidy(java) != list {
		slips = append(slips, "too many backslashes")
	}
	if literal := tidy(k.literal(key)); literal != "" && literal != tidy(java) {
		slips = append(slips, "characters outside ASCII")
	}
	if len(slips) > 0 {
		k.notice("%s has %s, which Canal misreads; it is taken as meant: %#q", k.where(key), strings.Join(slips, " and "), list)
	}
	return list
}

// literal returns a list as Canal reads it.
func (k *canalKeys) literal(key string) string {
	list, _ := k.expanded(key, asLiteral)
	return list
}
