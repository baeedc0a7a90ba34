package charset

import (
	"embed"
	"fmt"
	"strings"
	"sync"
)

// The files in tables/ are written by `go generate`, which asks a real MySQL.
// After a heading, a line has one of two forms:
//
//	8140 "丂丄丅"            a code, and the characters of it and the next codes
//	81308130 U+0080 U+00A3  a four-byte code, and the range that starts with it
//
// A '?' stands for a code that the server accepts but cannot convert.
//
//go:generate env BINRELAY_TEST_MYSQL=8.4 go test binrelay/tests/text -run TestEveryCodeConvertsAsOnTheServer -update
//go:embed tables/*.txt
var tableFiles embed.FS

// loaded holds the tables that were asked for, so that a process pays only for
// the character sets that it meets.
var loaded = struct {
	sync.Mutex
	tables map[string]*table
}{tables: map[string]*table{}}

func tableOf(name string) (*table, error) {
	loaded.Lock()
	defer loaded.Unlock()
	if t, ok := loaded.tables[name]; ok {
		return t, nil
	}
	text, err := tableFiles.ReadFile("tables/" + name + ".txt")
	if err != nil {
		return nil, err
	}
	t := &table{nodes: make([]node, 1), keepsASCII: true}
	for line := range strings.Lines(string(text)) {
		if err := t.addLine(line); err != nil {
			return nil, fmt.Errorf("line %q: %w", line, err)
		}
	}
	loaded.tables[name] = t
	return t, nil
}

func (t *table) addLine(line string) error {
	switch {
	case strings.HasPrefix(line, "#"):
		return nil
	case strings.Contains(line, `"`):
		return t.addRun(line)
	default:
		return t.addRange(line)
	}
}

func (t *table) addRun(line string) error {
	var code []byte
	var characters string
	if _, err := fmt.Sscanf(line, "%X %q", &code, &characters); err != nil {
		return err
	}
	for _, r := range characters {
		t.add(code, r)
		code[len(code)-1]++
	}
	return nil
}

func (t *table) addRange(line string) error {
	var code []byte
	var r fourByteRange
	if _, err := fmt.Sscanf(line, "%X %U %U", &code, &r.first, &r.last); err != nil {
		return err
	}
	r.start, _ = ordinal(code)
	t.ranges = append(t.ranges, r)
	return nil
}
