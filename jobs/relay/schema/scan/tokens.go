package scan

import "bytes"

// Token is one token of a statement, for code that writes the statement anew.
type Token struct {
	// Text is the token as it was written, and Gap the space before it. A comment becomes one space.
	Gap, Text string
	// Word is a bare word in upper case, or a symbol. It is empty for anything in quotes.
	Word string
	// Name is what the token stands for if it is used as a name.
	Name string
	// IsText marks a quoted string.
	IsText bool
}

// Tokens splits the result of Publishable.
func Tokens(published string, syntax Syntax) (tokens []Token) {
	syntax.Charset = "utf8mb4"
	l := lexer{Syntax: syntax, text: []byte(published)}
	for t, last := l.next(), 0; t.kind != end && t.kind != unclosed; t = l.next() {
		token := Token{Gap: published[last:t.from], Text: published[t.from:t.to], IsText: t.kind == quotedText}
		if len(bytes.TrimSpace(l.text[last:t.from])) > 0 {
			token.Gap = " "
		}
		switch {
		case t.kind == word:
			token.Word, token.Name = upper(l.text[t.from:t.to]), token.Text
		case t.kind == symbol:
			token.Word = token.Text
		case token.Text[0] != '\'':
			token.Name = string(l.unquote(t))
		}
		tokens, last = append(tokens, token), t.to
	}
	return tokens
}
