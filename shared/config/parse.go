package config

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

const (
	// maxNodes bounds the work that aliases can multiply. A long value counts once for each nodeBytes.
	maxNodes  = 200_000
	nodeBytes = 32
	// unreadable stands for text that is not UTF-8. In a comment it does no harm.
	unreadable = "\uFFFD"
)

var (
	nonASCII = regexp.MustCompile(`[^\x00-\x7f]`)
	anyLine  = regexp.MustCompile(`[^\r\n]*(\r\n|\r|\n|$)`)
)

// parseYAML returns the root of the text's one document, or nil if it has none.
func parseYAML(path, text string) (*yaml.Node, error) {
	text = anyLine.ReplaceAllStringFunc(text, func(line string) string {
		if utf8.ValidString(line) {
			return line
		}
		return nonASCII.ReplaceAllString(line, unreadable)
	})
	var document yaml.Node
	documents := yaml.NewDecoder(strings.NewReader(text))
	switch err := documents.Decode(&document); {
	case errors.Is(err, io.EOF):
		return nil, nil
	case err != nil && strings.Contains(err.Error(), "unknown anchor"):
		// The parser's text would quote the value, which may be a password.
		return nil, fmt.Errorf("%s: a value begins with *, which YAML reads as an alias; put it in single quotes", path)
	case err != nil:
		return nil, withLikelyCause(fmt.Errorf("%s: %w; indent with spaces, and put patterns and passwords in single quotes", path, err), text)
	}
	var second yaml.Node
	if err := documents.Decode(&second); !errors.Is(err, io.EOF) && (err != nil || !isNull(second.Content[0])) {
		return nil, fmt.Errorf("%s: holds more than one YAML document; list several pipelines under the key pipelines", path)
	}
	if weigh(&document, map[*yaml.Node]int{}) > maxNodes {
		return nil, fmt.Errorf("%s: its values and aliases expand to more than %d values; write it with fewer", path, maxNodes)
	}
	return document.Content[0], nil
}

// weigh counts what a node expands to, without expanding it.
func weigh(node *yaml.Node, known map[*yaml.Node]int) int {
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	if weight, seen := known[node]; seen {
		return weight
	}
	known[node] = maxNodes + 1 // for an alias of the node that holds it
	weight := 1 + len(node.Value)/nodeBytes
	for _, child := range node.Content {
		weight = min(weight+weigh(child, known), maxNodes+1)
	}
	known[node] = weight
	return weight
}

// slips are what pasting leaves in a file, and what the parser blames on another line or not at all.
var slips = []struct {
	form  *regexp.Regexp
	cause string
}{
	{regexp.MustCompile("^```"), "is a Markdown fence; remove it"},
	{regexp.MustCompile(`^ *\t\s*[^\s#]`), "is indented with a tab; use spaces"},
	{regexp.MustCompile(`^[\w -]*:?[\x{a0}\x{3000}\x{200b}]`), "has a no-break, wide or invisible space; type a plain one"},
	{regexp.MustCompile(`^[\w -]*：`), "has a full-width colon; type a plain one and a space"},
	{regexp.MustCompile(`^\s*(canal|kafka)\.[\w.]+\s*=`), "is one of Canal's properties; give -c the conf folder that holds " + canalServerFile},
}

func withLikelyCause(err error, text string) error {
	for i, line := range anyLine.FindAllString(strings.TrimPrefix(text, "\uFEFF"), -1) {
		for _, slip := range slips {
			if slip.form.MatchString(line) {
				return fmt.Errorf("%w (line %d %s)", err, i+1, slip.cause)
			}
		}
	}
	return err
}
