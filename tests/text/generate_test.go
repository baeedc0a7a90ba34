package text_test

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"binrelay/tests/assert"
	"binrelay/tests/rig"
)

var update = flag.Bool("update", false, "write the character set tables from the server instead of checking them")

// writeTable writes a file in the form that shared/charset/load.go describes.
func writeTable(t *testing.T, name string, codes, fourByteBlocks []mapping) {
	if len(rig.Versions()) != 1 {
		t.Fatal("name the one server to read in BINRELAY_TEST_MYSQL")
	}
	file := bytes.NewBufferString("# Generated from a MySQL server by `go generate`. DO NOT EDIT.\n")
	writeRuns(file, codes)
	writeRanges(file, fourByteBlocks)
	path := filepath.Join("..", "..", "shared", "charset", "tables", name+".txt")
	assert.NoError(t, os.WriteFile(path, file.Bytes(), 0o600))
}

func writeRuns(file *bytes.Buffer, codes []mapping) {
	for len(codes) > 0 {
		text, n := codes[0].text, 1
		for ; n < len(codes) && follows(codes[n-1].stored, codes[n].stored); n++ {
			text += codes[n].text
		}
		fmt.Fprintf(file, "%X %q\n", codes[0].stored, text)
		codes = codes[n:]
	}
}

// follows reports whether next is code with its last byte one higher.
func follows(code, next string) bool {
	last := len(code) - 1
	return len(next) == len(code) && next[:last] == code[:last] && next[last] == code[last]+1
}

func writeRanges(file *bytes.Buffer, blocks []mapping) {
	type codeRange struct {
		code        string
		first, last rune
	}
	var ranges []codeRange
	var previous rune
	for _, block := range blocks {
		for i, r := range []rune(block.text) {
			switch r {
			case '?': // what lies between the ranges is unmapped
			case previous + 1:
				ranges[len(ranges)-1].last = r
			default:
				ranges = append(ranges, codeRange{block.stored[4*i:][:4], r, r})
			}
			previous = r
		}
	}
	for _, r := range ranges {
		fmt.Fprintf(file, "%X %U %U\n", r.code, r.first, r.last)
	}
}
