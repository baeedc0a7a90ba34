package scan

import (
	"slices"
	"strings"
)

// Scanner is a cursor over the tokens of one statement. Keywords are given to
// it in upper case. The first failure sticks and puts the cursor at the end,
// so loops stop by themselves and the caller checks once. A copy of a Scanner
// is an independent cursor, which is the way to look ahead.
type Scanner struct {
	lexer   lexer
	token   token
	word    string
	failure string
}

// New returns a cursor at the first token of text.
func New(text []byte, syntax Syntax) Scanner {
	s := Scanner{lexer: lexer{Syntax: syntax, text: text}}
	s.advance()
	return s
}

// Syntax returns the rules by which the text is read.
func (s *Scanner) Syntax() Syntax { return s.lexer.Syntax }

// Fail records why reading cannot go on. The reason must hold none of the text.
func (s *Scanner) Fail(reason string) {
	if s.failure == "" {
		s.failure = reason
	}
	s.token, s.word = token{kind: end}, ""
}

// Failure returns the first reason given to Fail, if any.
func (s *Scanner) Failure() string { return s.failure }

// Done reports whether the statement has ended or reading has failed.
func (s *Scanner) Done() bool { return s.token.kind == end || s.word == ";" }

// Word returns the current bare word in upper case, or the current symbol. It
// is empty for anything in quotes.
func (s *Scanner) Word() string { return s.word }

// Is reports whether the current token is one of the words.
func (s *Scanner) Is(words ...string) bool { return slices.Contains(words, s.word) }

// At reports whether the words come next, in this order.
func (s *Scanner) At(words ...string) bool {
	ahead := *s
	return ahead.Accept(words...)
}

// Accept consumes the words if they all come next, in this order.
func (s *Scanner) Accept(words ...string) bool {
	ahead := *s
	for _, w := range words {
		if ahead.word != w {
			return false
		}
		ahead.advance()
	}
	*s = ahead
	return true
}

// AcceptAny consumes the current token if it is one of the words.
func (s *Scanner) AcceptAny(words ...string) bool {
	return s.Is(words...) && s.Accept(s.word)
}

// Expect consumes the words or fails.
func (s *Scanner) Expect(words ...string) {
	if !s.Accept(words...) {
		s.Fail("expected " + strings.Join(words, " "))
	}
}

// Skip consumes one token, or a whole group if the token opens one.
func (s *Scanner) Skip() {
	for depth := 0; s.token.kind != end; {
		switch s.word {
		case "(", "{":
			depth++
		case ")", "}":
			depth--
		}
		s.advance()
		if depth <= 0 {
			return
		}
	}
	s.Fail("the statement ends early")
}

// SkipTo stops before the first of the words that is outside parentheses, or
// at the end.
func (s *Scanner) SkipTo(words ...string) {
	for !s.Done() && !s.Is(words...) {
		s.Skip()
	}
}

func (s *Scanner) advance() {
	s.token, s.word = s.lexer.next(), ""
	switch s.token.kind {
	case word, symbol:
		s.word = upper(s.raw())
	case unclosed:
		s.Fail("a quote is not closed")
	case end, quotedName, quotedText:
	}
}

func (s *Scanner) raw() []byte { return s.lexer.text[s.token.from:s.token.to] }

// upper folds ASCII only, as the server does to find keywords.
func upper(text []byte) string {
	folded := slices.Clone(text)
	for i, c := range folded {
		if c >= 'a' && c <= 'z' {
			folded[i] = c - 'a' + 'A'
		}
	}
	return string(folded)
}
