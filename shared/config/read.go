package config

import (
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
)

const maxFileBytes = 1 << 20

func readFile(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	text, err := io.ReadAll(io.LimitReader(f, maxFileBytes+1))
	if len(text) > maxFileBytes {
		return nil, fmt.Errorf("%s is larger than the limit of 1 MiB", path)
	}
	return text, err
}

// readText turns UTF-16, which Windows' editors and shells write, into UTF-8.
func readText(path string) (string, error) {
	raw, err := readFile(path)
	text := string(raw)
	if strings.HasPrefix(text, "\xff\xfe") || strings.HasPrefix(text, "\xfe\xff") {
		text, err = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewDecoder().String(text)
	}
	if before, _, found := strings.Cut(text, "\x00"); found {
		return "", fmt.Errorf("%s:%d: holds a NUL, so it is no text or is UTF-16 without a byte-order mark; save it as UTF-8", path, 1+strings.Count(before, "\n"))
	}
	return text, err
}
