// Package properties reads Java properties as Canal does, and as their author meant them.
package properties

import (
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/magiconair/properties"
	"golang.org/x/text/encoding/charmap"
)

// Entry is one key with its value.
type Entry struct {
	Key string
	// Where is the file and line, or the variable, that gave it.
	Where string
	// Value is unescaped as by Java, but taken for UTF-8 where it is that.
	Value string
	// Meant is Value with the backslashes that Java drops.
	Meant string
	// Literal is what Java reads: Latin-1, and nothing behind a byte-order mark.
	Literal string
	// Legacy says that the value is not UTF-8, so that only Latin-1 could be assumed.
	Legacy bool
}

const byteOrderMark = "\uFEFF"

var (
	lineEnd = regexp.MustCompile(`\r\n|\r|\n`)
	keyForm = regexp.MustCompile(`^[\w.-]+$`)
	// escape matches first those that a person or Properties.store writes on purpose.
	escape = regexp.MustCompile(`\\(?:u[0-9a-fA-F]{4}|[\\:=#! ])?`)
)

// Parse returns a file's entries in order, and notices of what was odd about it.
func Parse(path, text string) (entries []Entry, notices []string, err error) {
	return parse(path, text, func(entry Entry) bool { return strings.Contains(entry.Key, ".") })
}

// ParseUndotted is Parse for a program whose keys need have no dot, so that "host: a" is no stray text.
func ParseUndotted(path, text string) (entries []Entry, notices []string, err error) {
	return parse(path, text, func(entry Entry) bool { return entry.Value != "" })
}

// parse asks isSetting about each line that has no equals sign.
func parse(path, text string, isSetting func(Entry) bool) (entries []Entry, notices []string, err error) {
	var habits []string
	text, marked := strings.CutPrefix(text, byteOrderMark)
	if marked {
		habits = append(habits, "a byte-order mark")
	}
	if strings.Contains(text, "\r\n") {
		habits = append(habits, "CRLF line ends")
	}
	if !utf8.ValidString(text) {
		habits = append(habits, "text that is not UTF-8, such as GBK comments")
	}
	if len(habits) > 0 {
		notices = append(notices, fmt.Sprintf("%s has %s; that does no harm", path, strings.Join(habits, " and ")))
	}
	for _, line := range logicalLines(text) {
		entry, err := parseLine(line.text)
		entry.Where = fmt.Sprintf("%s:%d", path, line.number)
		switch {
		case err != nil:
			// The library's error would quote the value, which may be a password.
			return nil, nil, fmt.Errorf(`%s: \u is not followed by four hex digits; write a backslash as \\`, entry.Where)
		case !keyForm.MatchString(entry.Key) && strings.Contains(entry.Key, "canal."):
			return nil, nil, fmt.Errorf("%s: the key has a character that does not belong in it, which may be invisible; type the line again", entry.Where)
		case !keyForm.MatchString(entry.Key) || !isSetting(entry) && !strings.Contains(line.text, "="):
			notices = append(notices, entry.Where+": the line is neither a comment nor key=value, and is ignored")
			continue
		case marked && line.number == 1:
			entry.Literal = ""
		}
		entries = append(entries, entry)
	}
	return entries, notices, nil
}

type line struct {
	number int
	text   string
}

// logicalLines drops comments and joins continued lines. The library would
// not say where a key stands, and it ends a continued line at CRLF.
func logicalLines(text string) []line {
	var lines []line
	var joined strings.Builder
	first := 0
	for i, physical := range lineEnd.Split(text+"\n", -1) {
		physical = strings.TrimLeft(physical, " \t\f")
		if first == 0 {
			if physical == "" || physical[0] == '#' || physical[0] == '!' {
				continue
			}
			first = i + 1
		}
		if backslashes := len(physical) - len(strings.TrimRight(physical, `\`)); backslashes%2 == 1 {
			joined.WriteString(physical[:len(physical)-1])
			continue
		}
		lines, first = append(lines, line{first, joined.String() + physical}), 0
		joined.Reset()
	}
	return lines
}

func parseLine(text string) (entry Entry, err error) {
	if text == "" || text[0] == '=' || text[0] == ':' {
		return Entry{}, nil
	}
	latin1, _ := charmap.ISO8859_1.NewDecoder().String(text) // every byte is a character
	if entry.Legacy = !utf8.ValidString(text); entry.Legacy {
		text = latin1
	}
	if entry.Key, entry.Value, err = unescape(text); err != nil {
		return entry, err
	}
	if _, entry.Literal, err = unescape(latin1); err != nil {
		return entry, err
	}
	_, entry.Meant, err = unescape(escape.ReplaceAllStringFunc(text, func(sequence string) string {
		if sequence == `\` {
			return `\\`
		}
		return sequence
	}))
	return entry, err
}

func unescape(line string) (key, value string, err error) {
	loader := properties.Loader{Encoding: properties.UTF8, DisableExpansion: true}
	loaded, err := loader.LoadBytes([]byte(line))
	if err != nil || loaded.Len() == 0 {
		return "", "", err
	}
	key = loaded.Keys()[0]
	value, _ = loaded.Get(key)
	return key, value, nil
}
