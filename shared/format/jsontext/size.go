package jsontext

import "encoding/base64"

// TextSize counts what AppendText writes between the quotes.
func TextSize(text []byte) int {
	size := len(text)
	for _, c := range text {
		size += max(0, len(escapes[c])-1)
	}
	return size
}

// Latin1Size counts what AppendLatin1 writes between the quotes.
func Latin1Size(raw []byte) int {
	size := 0
	for _, c := range raw {
		size += max(1+int(c>>7), len(escapes[c]))
	}
	return size
}

// Base64Size counts what AppendBase64 writes between the quotes.
func Base64Size(raw []byte) int { return base64.StdEncoding.EncodedLen(len(raw)) }
