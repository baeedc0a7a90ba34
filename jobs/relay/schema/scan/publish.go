package scan

import (
	"encoding/hex"
	"regexp"
	"strings"
)

// Publishable returns a statement as valid UTF-8 that means the same, less the
// passwords that FEDERATED, CONNECT and Spider tables take as options.
func Publishable(text []byte, syntax Syntax) string {
	var out strings.Builder
	l := lexer{Syntax: syntax, text: text}
	before, written := "", 0
	for {
		t := l.next()
		if t.kind == unclosed {
			return out.String() // nothing tells what the rest holds
		}
		blank, _ := l.toUTF8(text[written:t.from])
		out.WriteString(blank)
		if t.kind == end {
			return out.String()
		}
		out.WriteString(l.publishable(t, before))
		written = t.to
		if text[t.from] != '=' {
			before = upper(text[t.from:t.to])
		}
	}
}

// publishable writes one token, given the one before it.
func (l *lexer) publishable(t token, before string) string {
	raw := l.text[t.from:t.to]
	spelled, exact := l.toUTF8(raw)
	if t.kind != quotedText {
		return spelled
	}
	if secrets, ok := secretsOf[strings.Trim(before, "`")]; ok {
		quote, inner := spelled[:1], spelled[1:len(spelled)-1]
		for _, secret := range secrets {
			inner = secret.ReplaceAllString(inner, "${1}***${2}")
		}
		return quote + inner + quote
	}
	// After an introducer such as _binary, converting would change the value.
	if !exact || strings.HasPrefix(before, "_") && spelled != string(raw) {
		return " x'" + hex.EncodeToString(l.unquote(t)) + "'"
	}
	return spelled
}

// Each pattern captures what comes before and after a password.
var (
	inURL      = regexp.MustCompile(`(?s)(://[^:/]*:).*(@)`)
	inProse    = regexp.MustCompile(`(://[^:/\s]*:)\S*(@)`)
	inSettings = regexp.MustCompile(`(?is)(\b(?:password|passwd|pwd)\s*=\s*)(?:\{[^}]*\}|[^;]*)()`)
	inSpider   = regexp.MustCompile(`(?is)(\b(?:tgt_)?password\s+\\?["']+).*?(\\?["']+\s*(?:,|$))`)
	whole      = regexp.MustCompile(`(?s)^().+()$`)
)

var secretsOf = map[string][]*regexp.Regexp{
	"CONNECTION":      {inURL, inSettings, inSpider},
	"OPTION_LIST":     {inURL, inSettings},
	"COMMENT":         {inProse, inSpider},
	"REMOTE_PASSWORD": {whole},
}
