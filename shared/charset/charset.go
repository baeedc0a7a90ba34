// Package charset converts text from MySQL's character sets to UTF-8, with the
// same result as the server's CONVERT(text USING utf8mb4).
//
// The Unicode encodings are computed. All others are looked up in tables that
// were read from a server, since MySQL's idea of latin1, sjis, big5 and the
// rest is not that of any standard that a library implements.
package charset

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// ErrUnmapped is wrapped by the error for text that Unicode cannot express: a
// code that the server stores but maps to no character, half a surrogate pair,
// or bytes that are malformed in their character set.
var ErrUnmapped = errors.New("bytes that stand for no Unicode character")

// substitute is what the server prints in place of an unmapped code.
const substitute = '?'

// A decoder appends all of src to dst as UTF-8. It is exact unless it had to
// write a substitute.
type decoder func(dst, src []byte) (out []byte, exact bool)

// Charset is one of the server's character sets. It is safe for concurrent use.
type Charset struct {
	maxBytes int
	decode   decoder
	unmapped error
}

// Lookup returns the character set that MySQL or MariaDB calls name, in any
// letter case. As in CONVERT, "binary" is read as UTF-8.
func Lookup(name string) (*Charset, error) {
	name = strings.ToLower(name)
	if name == "utf8" {
		name = "utf8mb3"
	}
	i := slices.IndexFunc(definitions, func(def definition) bool { return def.name == name })
	if i < 0 {
		return nil, fmt.Errorf("cannot convert the character set %q to UTF-8", name)
	}
	c := &Charset{
		maxBytes: definitions[i].maxBytes,
		decode:   definitions[i].computed,
		unmapped: fmt.Errorf("%s text holds %w", name, ErrUnmapped),
	}
	if c.decode == nil {
		t, err := tableOf(name)
		if err != nil {
			return nil, fmt.Errorf("load the table of %s: %w", name, err)
		}
		c.decode = t.decode
	}
	return c, nil
}

// MaxBytes is the length of the longest character, the server's MAXLEN.
func (c *Charset) MaxBytes() int { return c.maxBytes }

// AppendUTF8 appends src to dst as valid UTF-8, allocating only to grow dst.
//
// The only error wraps ErrUnmapped and holds none of the text. The result is
// complete even then, with a '?' for each unmapped code as SELECT shows it, so
// a caller who accepts the loss may use it.
func (c *Charset) AppendUTF8(dst, src []byte) ([]byte, error) {
	dst, exact := c.decode(dst, src)
	if !exact {
		return dst, c.unmapped
	}
	return dst, nil
}
