package condition

import (
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"
)

const subset = "a condition has columns, values, comparisons, IN, BETWEEN, LIKE, IS NULL, AND, OR and NOT"

var (
	errNotUTF8 = errors.New("is not UTF-8")

	operators = []string{"=", "<>", "!=", "<", "<=", ">", ">=", "<=>"}
)

// parser keeps its first error, and is then at the end, so that its loops stop.
type parser struct {
	text string
	// token begins at the byte at, and ends before next.
	token    token
	at, next int
	depth    int
	columns  []string
	err      error
}

func newParser(text string) *parser {
	p := &parser{text: text}
	p.advance()
	return p
}

func (p *parser) fail(format string, arguments ...any) {
	if p.err == nil {
		p.err = fmt.Errorf("at character %d: %s", utf8.RuneCountInString(p.text[:p.at])+1, fmt.Sprintf(format, arguments...))
	}
	p.token = token{kind: end}
}

func (p *parser) accept(word string) bool {
	found := p.token == token{keyword, word}
	if found {
		p.advance()
	}
	return found
}

func (p *parser) expect(word string) {
	if !p.accept(word) {
		p.fail("expected %s; %s", word, subset)
	}
}

func (p *parser) whole() node {
	root := p.anyOf()
	if p.token.kind != end {
		p.fail("expected AND, OR or the end; %s", subset)
	}
	return root
}

func (p *parser) anyOf() node { return p.joined("OR", yes, p.allOf) }
func (p *parser) allOf() node { return p.joined("AND", no, p.factor) }

func (p *parser) joined(word string, decisive truth, part func() node) node {
	parts := []node{part()}
	for p.accept(word) {
		parts = append(parts, part())
	}
	if len(parts) == 1 {
		return parts[0]
	}
	return junction{decisive, parts}
}

func (p *parser) factor() node {
	if p.depth > maxDepth {
		p.fail("parentheses and NOT may be nested %d deep", maxDepth)
	}
	p.depth++
	defer func() { p.depth-- }()
	switch {
	case p.accept("NOT"):
		return negation{p.factor()}
	case p.accept("("):
		inner := p.anyOf()
		p.expect(")")
		return inner
	default:
		return p.predicate(p.operand())
	}
}

func (p *parser) predicate(subject operand) node {
	if operator := p.token.text; p.token.kind == keyword && slices.Contains(operators, operator) {
		p.advance()
		return comparison{operator, subject, p.operand()}
	}
	if p.accept("IS") {
		negated := p.accept("NOT")
		if p.token.kind != nullLiteral {
			p.fail("expected NULL")
		}
		p.advance()
		return negatedIf(negated, nullTest{subject})
	}
	switch negated := p.accept("NOT"); {
	case p.accept("IN"):
		return negatedIf(negated, p.list(subject))
	case p.accept("BETWEEN"):
		least := p.operand()
		p.expect("AND")
		return negatedIf(negated, interval{subject, least, p.operand()})
	case p.accept("LIKE"):
		return negatedIf(negated, p.like(subject))
	case negated:
		p.fail("expected IN, BETWEEN or LIKE")
	}
	return comparison{"<>", subject, operand{numberLiteral, "0"}} // a number alone is true unless it is 0
}

func negatedIf(negated bool, n node) node {
	if negated {
		return negation{n}
	}
	return n
}

func (p *parser) list(subject operand) node {
	m := membership{subject: subject}
	p.expect("(")
	for more := true; more; more = p.accept(",") {
		if p.token.kind == identifier {
			p.fail("the list of IN takes only values")
		}
		m.list = append(m.list, p.operand())
	}
	p.expect(")")
	return m
}

func (p *parser) like(subject operand) node {
	l := likeness{subject, p.quoted("expected a pattern in quotes"), '\\'}
	if p.accept("ESCAPE") {
		const wanted = "ESCAPE takes one ASCII character in quotes, other than % and _"
		escape := p.quoted(wanted)
		if len(escape) != 1 || escape == "%" || escape == "_" {
			p.fail("%s", wanted)
		}
		l.escape, _ = utf8.DecodeRuneInString(escape)
	}
	return l
}

func (p *parser) quoted(otherwise string) string {
	t := p.token
	if t.kind != textLiteral {
		p.fail("%s", otherwise)
	}
	p.advance()
	return t.text
}

func (p *parser) operand() operand {
	switch {
	case p.accept("TRUE"):
		return operand{numberLiteral, "1"}
	case p.accept("FALSE"):
		return operand{numberLiteral, "0"}
	case p.accept("-"):
		return p.number("-")
	case p.accept("+"):
		return p.number("")
	case p.token.kind == end || p.token.kind == keyword:
		p.fail("expected a column or a value; %s", subset)
	case p.token.kind == identifier:
		p.noteColumn(p.token.text)
	}
	o := operand(p.token)
	p.advance()
	if p.token == (token{keyword, "("}) {
		p.fail("functions are not allowed; %s", subset)
	}
	return o
}

func (p *parser) number(sign string) operand {
	t := p.token
	if t.kind != numberLiteral {
		p.fail("expected a number")
	}
	p.advance()
	return operand{numberLiteral, sign + t.text}
}
