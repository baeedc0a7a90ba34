package condition

import (
	"encoding/hex"
	"regexp"
	"slices"
	"strings"
)

type tokenKind uint8

const (
	end tokenKind = iota
	// keyword includes the symbols. Its text is in upper case.
	keyword
	identifier
	numberLiteral
	textLiteral
	bytesLiteral
	nullLiteral
)

type token struct {
	kind tokenKind
	// text is without its quotes and escapes.
	text string
}

var (
	wordForm   = regexp.MustCompile(`^[\w$\x{80}-\x{ffff}]+`)
	numberForm = regexp.MustCompile(`^(\d+\.?\d*|\.\d+)`)
	bytesForm  = regexp.MustCompile(`^(?:[xX]'((?:[[:xdigit:]]{2})*)'|0x((?:[[:xdigit:]]{2})+)\b)`)
	symbolForm = regexp.MustCompile(`^(<=>|<>|!=|<=|>=|[=<>(),+-])`)

	keywords = []string{"AND", "OR", "NOT", "IN", "BETWEEN", "LIKE", "ESCAPE", "IS", "TRUE", "FALSE"}
)

// The most digits of a number, and of its fraction, that MySQL keeps exactly.
const maxDigits, maxScale = 65, 30

// advance reads the next token.
func (p *parser) advance() {
	rest := strings.TrimLeft(p.text[p.next:], " \t\r\n")
	p.at = len(p.text) - len(rest)
	t, size := p.read(rest)
	if p.err == nil {
		p.token, p.next = t, p.at+size
	}
}

func (p *parser) read(rest string) (t token, size int) {
	if rest == "" {
		return token{kind: end}, 0
	}
	if match := bytesForm.FindStringSubmatch(rest); match != nil {
		value, _ := hex.DecodeString(match[1] + match[2]) // the form allows only pairs of digits
		return token{bytesLiteral, string(value)}, len(match[0])
	}
	if number := numberForm.FindString(rest); number != "" {
		whole, fraction, _ := strings.Cut(number, ".")
		if wordForm.MatchString(rest[len(number):]) || len(whole)+len(fraction) > maxDigits || len(fraction) > maxScale {
			p.fail("write a number with at most %d digits, %d of them after the point, and no exponent; put a name that begins with a digit in backticks", maxDigits, maxScale)
		}
		return token{numberLiteral, number}, len(number)
	}
	if word := wordForm.FindString(rest); word != "" {
		return wordToken(word), len(word)
	}
	if symbol := symbolForm.FindString(rest); symbol != "" {
		return token{keyword, symbol}, len(symbol)
	}
	if strings.IndexByte("'\"`", rest[0]) >= 0 {
		return p.readQuoted(rest)
	}
	p.fail("%q is not allowed here; %s", rest[:1], subset)
	return token{}, 0
}

func wordToken(word string) token {
	switch upper := strings.ToUpper(word); {
	case len(upper) != len(word): // a letter such as 'ı', whose capital is in ASCII
	case upper == "NULL":
		return token{kind: nullLiteral}
	case slices.Contains(keywords, upper):
		return token{keyword, upper}
	}
	return token{identifier, word}
}

// readQuoted reads a string or a name as MySQL does in its default sql_mode.
func (p *parser) readQuoted(rest string) (t token, size int) {
	quote, kind := rest[0], textLiteral
	if quote == '`' {
		kind = identifier
	}
	var value []byte
	for i := 1; i < len(rest); i++ {
		switch c, more := rest[i], i+1 < len(rest); {
		case c == '\\' && kind == textLiteral && more:
			i++
			value = appendEscaped(value, rest[i])
		case c == quote && more && rest[i+1] == quote:
			i++
			value = append(value, quote)
		case c == quote:
			return token{kind, string(value)}, i + 1
		default:
			value = append(value, c)
		}
	}
	p.fail("the quote is not closed")
	return token{}, 0
}

func appendEscaped(value []byte, c byte) []byte {
	if i := strings.IndexByte("0bnrtZ", c); i >= 0 {
		return append(value, "\x00\b\n\r\t\x1a"[i])
	}
	if c == '%' || c == '_' {
		value = append(value, '\\') // kept for LIKE
	}
	return append(value, c)
}
