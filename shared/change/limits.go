package change

import (
	"errors"
	"fmt"
)

// ErrTooLarge says that a batch or an order would take far more memory or work than any that a relay makes.
var ErrTooLarge = errors.New("it expands too far")

// mostOverhead bounds what a batch's messages add to its values. A source closes a batch at 64 MiB
// at the most, and 4 MiB later even within an event. The rest is for the tables of one DROP DATABASE.
const mostOverhead = 128 << 20

// What a source counts for a dispatcher's message and each of its headers, and the share that it counts of a packed row.
const messageOverhead, headerOverhead, packedShare = 200, 10, 4

var errOverhead = fmt.Errorf("%w: its messages would take more than %d MiB beside their values", ErrTooLarge, mostOverhead>>20)

// The bounds of JSON. Decoded, an object or an item takes many times the two or three bytes of "{}" or "0,".
const (
	// mostOuter bounds a list of tables, statements or pins, and the catalog's entries. mostInner bounds columns, labels and all else.
	mostOuter, mostInner = 500_000, 1 << 16
	// Beyond the first freeObjects and freeItems, each must bring its own bytes. A column has about 40 or more, and a label 8.
	freeObjects, objectBytes = 200_000, 32
	freeItems, itemBytes     = 1 << 20, 6
	mostDepth                = 64
)

// checkExpansion refuses, before it is decoded, JSON that is denser than ours can be. The text need not be valid.
func checkExpansion(text []byte) error {
	var commas [mostDepth]int // of each list or object that is open
	depth, objects, items := 0, 0, 0
	for i := 0; i < len(text); i++ {
		switch c := text[i]; c {
		case '"':
			i = endOfString(text, i+1)
		case '{', '[':
			depth++
			if depth == mostDepth {
				return fmt.Errorf("its JSON is nested %d deep", mostDepth)
			}
			commas[depth] = 0
			if c == '{' {
				objects++
			}
		case 'n': // a null in a list decodes as an empty object does
			objects++
		case '}', ']':
			depth = max(0, depth-1)
		case ',':
			items++
			commas[depth]++
			if most := mostItems(depth); commas[depth] >= most {
				return fmt.Errorf("%w: a list in its JSON has more than %d items", ErrTooLarge, most)
			}
		}
	}
	if objects > freeObjects+len(text)/objectBytes || items > freeItems+len(text)/itemBytes {
		return fmt.Errorf("%w: %d bytes of JSON hold %d objects and %d items", ErrTooLarge, len(text), objects, items)
	}
	return nil
}

func mostItems(depth int) int {
	if depth <= 2 {
		return mostOuter
	}
	return mostInner
}

func endOfString(text []byte, i int) int {
	for ; i < len(text) && text[i] != '"'; i++ {
		if text[i] == '\\' {
			i++
		}
	}
	return i
}

// rowOverhead is Overhead for a definition that cannot be trusted to write its labels in its types.
func (d *Definition) rowOverhead() int {
	size := d.Overhead()
	for _, column := range d.Columns {
		labels := 0
		for _, label := range column.Labels {
			labels += len(label)
		}
		size += max(0, labels-len(column.FullType))
	}
	return size
}
