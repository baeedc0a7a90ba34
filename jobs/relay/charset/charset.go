// Package charset is the former place of [binrelay/shared/charset].
package charset

import "binrelay/shared/charset"

// Charset is [charset.Charset].
type Charset = charset.Charset

// ErrUnmapped is [charset.ErrUnmapped].
var ErrUnmapped = charset.ErrUnmapped

// Lookup is [charset.Lookup].
func Lookup(name string) (*Charset, error) { return charset.Lookup(name) }

// OfCollation is [charset.OfCollation].
func OfCollation(id uint16) (string, bool) { return charset.OfCollation(id) }
