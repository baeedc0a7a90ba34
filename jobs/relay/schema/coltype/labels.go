package coltype

import (
	"encoding/hex"
	"errors"
	"strings"
	"unicode/utf8"

	"binrelay/jobs/relay/schema/scan"
	"binrelay/shared/change"
	"binrelay/shared/charset"
)

func (t Type) labelledColumn(name string, syntax scan.Syntax) (change.Column, error) {
	c := change.Column{Name: name, Type: t.name, Charset: t.charset}
	shown := make([]string, len(t.labels))
	var doubt error
	for i, literal := range t.labels {
		label, err := storedLabel(literal, t.charset, syntax)
		if err != nil {
			label, doubt = asUTF8(literal.Value), ErrDoubtfulLabels
		}
		shown[i] = showLabel(label, t.charset, syntax)
		c.Labels = append(c.Labels, asUTF8(label))
	}
	c.FullType = t.name + "(" + strings.Join(shown, ",") + ")"
	return c, doubt
}

// ErrDoubtfulLabels comes with a column that is right in all but the text of its labels.
var ErrDoubtfulLabels = errors.New("the server may have changed the labels of an ENUM or SET")

// storedLabel is UTF-8, or in a binary column the bytes as they were given.
func storedLabel(literal scan.Literal, charsetName string, syntax scan.Syntax) (label string, err error) {
	label = literal.Value
	if !literal.Raw && !isASCII(label) {
		if label, err = arriving(label, charsetName, syntax); err != nil {
			return "", err
		}
	}
	if charsetName == binary {
		return label, nil
	}
	if literal.Raw {
		cs, err := charset.Lookup(charsetName)
		if err != nil {
			return "", err
		}
		converted, err := cs.AppendUTF8(nil, []byte(label))
		if err != nil {
			return "", errors.New("a label is not valid in its column's character set")
		}
		label = string(converted)
	}
	return narrow(strings.TrimRight(label, " "), charsetName)
}

// arriving returns a label as it reaches its column, through the connection's character set.
func arriving(label, charsetName string, syntax scan.Syntax) (string, error) {
	passed := label
	if syntax.Charset == "utf8mb3" {
		// To such a client's server, a character of four bytes is four invalid ones.
		passed = maskBytes(label)
	}
	passed, err := narrow(passed, syntax.ConnectionCharset)
	isUTF8 := strings.HasPrefix(syntax.Charset, "utf8") && strings.HasPrefix(syntax.ConnectionCharset, "utf8")
	if err != nil || syntax.ConnectionCharset == binary || charsetName == binary && (!isUTF8 || passed != label) {
		return "", ErrDoubtfulLabels
	}
	return passed, nil
}

var labelEscapes = strings.NewReplacer("'", "''", `\`, `\\`, "\x00", `\0`, "\n", `\n`, "\r", `\r`)

// showLabel writes a label as information_schema does, which is in utf8mb3.
func showLabel(label, charsetName string, syntax scan.Syntax) string {
	shown := strings.Map(withinBMP, label)
	if charsetName == binary && (shown != label || !utf8.ValidString(label)) {
		if isMySQL8(syntax) {
			return "x'" + hex.EncodeToString([]byte(label)) + "'"
		}
		shown = maskBytes(label)
	}
	return "'" + labelEscapes.Replace(shown) + "'"
}

// maskBytes puts a '?' for each byte that is no part of a utf8mb3 character.
func maskBytes(label string) string {
	var masked strings.Builder
	for label != "" {
		r, size := utf8.DecodeRuneInString(label)
		if r == utf8.RuneError && size == 1 || size > 3 {
			r, size = '?', 1
		}
		masked.WriteRune(r)
		label = label[size:]
	}
	return masked.String()
}

// asUTF8 writes bytes that are no text with one character each, as binary
// values are written in messages.
func asUTF8(label string) string {
	if utf8.ValidString(label) {
		return label
	}
	runes := make([]rune, len(label))
	for i := range runes {
		runes[i] = rune(label[i])
	}
	return string(runes)
}

// MayHaveLostLabels tells, of a column read from text that the server wrote,
// whether its labels may have been others. The server prints a '?' for what
// utf8mb3 lacks, and MySQL 8 drops zeros from the digits of binary labels.
func MayHaveLostLabels(c change.Column) bool {
	labels := strings.Join(c.Labels, "")
	switch c.Charset {
	case "utf8mb4", "utf16", "utf16le", "utf32", "gb18030":
		return strings.Contains(labels, "?")
	case binary:
		return strings.Contains(labels, "?") || !isASCII(labels)
	default:
		return false
	}
}
