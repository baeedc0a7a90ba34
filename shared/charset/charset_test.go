package charset

import (
	"bytes"
	"errors"
	"strings"
	"testing"
	"unicode/utf8"
)

// tests/text compares every code with real servers. These are the cases that
// explain a decision, and the input that a server would not accept.

func lookup(tb testing.TB, name string) *Charset {
	tb.Helper()
	c, err := Lookup(name)
	if err != nil {
		tb.Fatal(err)
	}
	return c
}

type conversion struct{ charset, stored, want string }

var exactConversions = []conversion{
	{"utf8mb4", "door 门🚪\uFFFD?", "door 门🚪\uFFFD?"},
	{"UTF8", "门", "门"},
	{"ascii", "an ordinary line of text?\x00", "an ordinary line of text?\x00"},
	{"latin1", "caf\xe9 au lait \x80\x81", "café au lait €\u0081"},
	{"swe7", "sm|rg}s", "smörgås"},
	{"gbk", "\xb3\xf6\xbf\xda", "出口"},
	{"sjis", "\x83\x5c\xb1\x5c", `ソｱ\`},
	{"ujis", "\x8f\xb0\xa1\x8e\xb1", "丂ｱ"},
	{"gb18030", "\x81\x30\x81\x30\xb3\xf6\x95\x32\x82\x36", "\u0080出𠀀"},
	{"utf16le", "a\x00\x3d\xd8\xaa\xde", "a🚪"},
	{"utf32", "\x00\x00\x00a\x00\x01\xf6\xaa", "a🚪"},
	{"ucs2", "\xd8\x3d\xde\xaa", "🚪"},
	{"utf8mb3", "\xed\xa0\xbd\xed\xba\xaa\uFFFD", "🚪\uFFFD"},
}

func TestTextIsAppended(t *testing.T) {
	for _, c := range exactConversions {
		got, err := lookup(t, c.charset).AppendUTF8([]byte("before "), []byte(c.stored))
		if err != nil || string(got) != "before "+c.want {
			t.Errorf("%s %x: got %q and the error %v, want %q", c.charset, c.stored, got, err, c.want)
		}
	}
}

func TestLossIsAnErrorThatNamesTheCharacterSet(t *testing.T) {
	for _, c := range []conversion{
		{"ascii", "a\x80b", "a?b"},
		{"cp1250", "a\x81b", "a?b"},
		{"gbk", "a\xa1\x40b", "a?b"},
		{"gbk", "a\x81 b\x81", "a? b?"},
		{"gbk", "\x81\x30\x81\x30", "?0?0"},
		{"gb18030", "a\xfe\x39\xfe\x39b", "a?b"},
		{"gb18030", "a\x81\x30\x81", "a?0?"},
		{"utf8mb4", "a\xffb\xe9\x97", "a?b??"},
		{"utf8mb3", "a\xed\xa0\xbdb", "a?b"},
		{"ucs2", "\xde\xaa\xd8\x3d\x00a\xd8\x3d", "??a?"},
		{"utf16", "\x00a\x00", "a?"},
		{"utf32", "\x00\x11\x00\x00\xff\xff\xff\xff\x00", "???"},
	} {
		got, err := lookup(t, c.charset).AppendUTF8(nil, []byte(c.stored))
		if string(got) != c.want || !errors.Is(err, ErrUnmapped) || !strings.Contains(err.Error(), c.charset) {
			t.Errorf("%s %x: got %q and the error %v, want %q", c.charset, c.stored, got, err, c.want)
		}
	}
}

func TestAnUnknownCharacterSetIsRefusedByName(t *testing.T) {
	if _, err := Lookup("ebcdic"); err == nil || !strings.Contains(err.Error(), "ebcdic") {
		t.Errorf("got the error %v", err)
	}
}

func TestUnknownCollationsHaveNoCharacterSet(t *testing.T) {
	for _, id := range []uint16{0, 17, 324, 1024, 3328, 65535} {
		if name, ok := OfCollation(id); ok {
			t.Errorf("collation %d belongs to %s", id, name)
		}
	}
}

func TestConvertingAllocatesNothing(t *testing.T) {
	dst := make([]byte, 0, 256)
	for _, c := range exactConversions {
		charset, src := lookup(t, c.charset), []byte(c.stored+"\xff")
		if n := testing.AllocsPerRun(10, func() { dst, _ = charset.AppendUTF8(dst[:0], src) }); n > 0 {
			t.Errorf("%s: %v allocations", c.charset, n)
		}
	}
}

func FuzzOutputIsValidUTF8(f *testing.F) {
	for _, c := range exactConversions {
		f.Add([]byte(c.stored))
	}
	f.Fuzz(func(t *testing.T, src []byte) {
		for _, def := range definitions {
			got, err := lookup(t, def.name).AppendUTF8(nil, src)
			invented := bytes.Count(got, []byte("?")) > bytes.Count(src, []byte("?"))
			if !utf8.Valid(got) || invented && err == nil {
				t.Errorf("%s %x: got %q and the error %v", def.name, src, got, err)
			}
		}
	})
}

func BenchmarkAppendUTF8(b *testing.B) {
	for _, c := range exactConversions {
		b.Run(c.charset, func(b *testing.B) {
			charset, src := lookup(b, c.charset), bytes.Repeat([]byte(c.stored), 16)
			b.SetBytes(int64(len(src)))
			var dst []byte
			for b.Loop() {
				dst, _ = charset.AppendUTF8(dst[:0], src)
			}
		})
	}
}
