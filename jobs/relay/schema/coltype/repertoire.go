package coltype

import (
	"strings"
	"sync"
	"unicode/utf8"

	"binrelay/shared/charset"
)

// narrow replaces the characters that a character set lacks with '?', as the
// server does when it stores a label.
func narrow(text, charsetName string) (string, error) {
	switch charsetName {
	case "utf8mb4", "utf16", "utf16le", "utf32", "gb18030":
		return text, nil
	case "utf8mb3", "ucs2":
		return strings.Map(withinBMP, text), nil
	}
	if isASCII(text) {
		return text, nil
	}
	held, err := repertoire(charsetName)
	return strings.Map(func(r rune) rune {
		if !held[r] {
			return '?'
		}
		return r
	}, text), err
}

func withinBMP(r rune) rune {
	if r > 0xffff {
		return '?'
	}
	return r
}

func isASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf })
}

// repertoires caches what repertoire has found. Its lock guards the map.
var repertoires = struct {
	sync.Mutex
	byName map[string]map[rune]bool
}{byName: map[string]map[rune]bool{}}

// repertoire finds the characters of a legacy character set by decoding every code.
func repertoire(name string) (map[rune]bool, error) {
	repertoires.Lock()
	defer repertoires.Unlock()
	if held, ok := repertoires.byName[name]; ok {
		return held, nil
	}
	cs, err := charset.Lookup(name)
	if err != nil {
		return nil, err
	}
	held := map[rune]bool{}
	for length := 1; length <= min(cs.MaxBytes(), 3); length++ {
		for n := range 1 << (8 * min(length, 2)) {
			code := []byte{0x8f, byte(n >> 8), byte(n)} // the codes of three bytes all begin so
			if text, err := cs.AppendUTF8(nil, code[3-length:]); err == nil {
				r, _ := utf8.DecodeRune(text)
				held[r] = true
			}
		}
	}
	repertoires.byName[name] = held
	return held, nil
}
