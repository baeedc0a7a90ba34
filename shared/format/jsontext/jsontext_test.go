package jsontext

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"testing"
)

func TestEscapesAreCanals(t *testing.T) {
	got := string(AppendString(nil, "\"\\\b\t\n\f\r\x00\x1f\x7f</é\u2028😀"))
	if want := `"\"\\\b\t\n\f\r\u0000\u001f` + "\x7f</é\u2028😀\""; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestStringsReadBack(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		// Mostly plain, so that escapes fall at every offset of a word.
		raw, runes := make([]byte, random.IntN(40)), []rune{}
		for i := range raw {
			raw[i] = 'a'
			if random.IntN(8) == 0 {
				raw[i] = byte(random.IntN(256))
			}
			runes = append(runes, rune(raw[i]))
		}
		for _, encoded := range [][]byte{AppendLatin1(nil, raw), AppendString(nil, string(runes))} {
			var back string
			if err := json.Unmarshal(encoded, &back); err != nil || back != string(runes) {
				t.Fatalf("%q became %s: %v", raw, encoded, err)
			}
		}
	}
}

func TestEveryByteIsJudgedAtEveryOffset(t *testing.T) {
	for length := 1; length <= 80; length++ {
		for at := range length {
			for c := range 256 {
				text, want := bytes.Repeat([]byte("#"), length), length // a borrow from the byte before would make this one look special
				if text[at] = byte(c); c < 0x20 || c == '"' || c == '\\' {
					want = at
				}
				if got := plainLength(text); got != want {
					t.Fatalf("%q: got %d, want %d", text, got, want)
				}
			}
		}
	}
}

func TestAsJackson(t *testing.T) {
	got := AsJackson(AppendString([]byte("😀"), "界😀\x1f\x01\\u001f😀"), len("😀"))
	if want := `😀"界\uD83D\uDE00\u001F\u0001\\u001f\uD83D\uDE00"`; string(got) != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
