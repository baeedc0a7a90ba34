package scan

import (
	"encoding/hex"
	"math/big"
	"strconv"
	"strings"
	"unicode/utf8"

	"binrelay/shared/charset"
)

// AtName reports whether the current token could be an identifier.
func (s *Scanner) AtName() bool { return s.token.kind == word || s.token.kind == quotedName }

// AtText reports whether the current token is a quoted string.
func (s *Scanner) AtText() bool { return s.token.kind == quotedText }

// atDoubleQuote lets the grammar decide between a name and a string: after SET
// STATEMENT, the logged sql_mode is not the one under which the text was read.
func (s *Scanner) atDoubleQuote() bool { return s.token.kind != end && s.raw()[0] == '"' }

// Name consumes an identifier and returns it in UTF-8.
func (s *Scanner) Name() string {
	if !s.AtName() && !s.atDoubleQuote() {
		s.Fail("expected a name")
		return ""
	}
	raw := s.raw()
	if s.token.kind != word {
		raw = s.lexer.unquote(s.token)
	}
	name, exact := s.lexer.toUTF8(raw)
	if !exact {
		s.Fail("a name cannot be converted to UTF-8")
		return ""
	}
	s.advance()
	return name
}

// Setting consumes a name or a string, such as a collation, in lower case.
func (s *Scanner) Setting() string {
	if s.AtText() {
		return strings.ToLower(s.Literal().Value)
	}
	return strings.ToLower(s.Name())
}

// Int consumes a number and drops its fraction, as the server does in a length.
func (s *Scanner) Int() int {
	n, err := strconv.ParseUint(s.word, 10, 32)
	if err != nil {
		s.Fail("expected a number")
		return 0
	}
	s.SkipNumber()
	return int(n)
}

// SkipNumber consumes an unsigned number such as 1.5e-3, if one comes next.
func (s *Scanner) SkipNumber() bool {
	if s.word != "." && (s.word == "" || !isDigit(s.word[0])) {
		return false
	}
	for {
		last := s.word
		at := s.token.to
		s.advance()
		joined := s.token.from == at && s.word != ""
		exponent := strings.HasSuffix(last, "E") && s.Is("+", "-")
		if !joined || s.token.kind != word && s.word != "." && !exponent {
			return true
		}
	}
}

// Literal is a string constant.
type Literal struct {
	// Value is UTF-8, unless Raw says that it is bytes in no character set.
	Value string
	Raw   bool
}

// Literal consumes a quoted, hexadecimal or binary string.
func (s *Scanner) Literal() Literal {
	if !s.AtText() && !s.atDoubleQuote() {
		return Literal{Value: string(s.digitLiteral()), Raw: true}
	}
	raw := s.lexer.unquote(s.token)
	s.advance()
	if s.lexer.Charset == "binary" {
		return Literal{Value: string(raw), Raw: true}
	}
	value, exact := s.lexer.toUTF8(raw)
	if !exact {
		s.Fail("a string cannot be converted to UTF-8")
	}
	return Literal{Value: value}
}

// digitLiteral reads x'61', 0x61, b'1100001' or 0b1100001.
func (s *Scanner) digitLiteral() []byte {
	base, digits := s.word, ""
	if s.AcceptAny("X", "B") && s.AtText() {
		digits = string(s.lexer.unquote(s.token))
	} else if len(base) > 2 && base[0] == '0' {
		base, digits = base[1:2], base[2:]
	}
	if s.Done() {
		base = ""
	} else {
		s.advance()
	}
	switch base {
	case "X":
		if value, err := hex.DecodeString(strings.Repeat("0", len(digits)%2) + digits); err == nil {
			return value
		}
	case "B":
		if n, ok := new(big.Int).SetString("0"+digits, 2); ok {
			return n.FillBytes(make([]byte, (len(digits)+7)/8))
		}
	}
	s.Fail("expected a string")
	return nil
}

// toUTF8 always returns valid UTF-8, and tells whether nothing was lost.
func (x Syntax) toUTF8(raw []byte) (text string, exact bool) {
	if isASCII(raw) {
		return string(raw), true
	}
	cs, err := charset.Lookup(x.Charset)
	if err != nil {
		return strings.ToValidUTF8(string(raw), "?"), false
	}
	converted, err := cs.AppendUTF8(nil, raw)
	return string(converted), err == nil
}

func isASCII(text []byte) bool {
	for _, c := range text {
		if c >= utf8.RuneSelf {
			return false
		}
	}
	return true
}
