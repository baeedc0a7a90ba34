package charset

import "sort"

// A fourByteRange maps consecutive four-byte codes of gb18030 to consecutive
// characters. A tree over its 1.6 million such codes would be too large.
type fourByteRange struct {
	start       int // the ordinal of the first code
	first, last rune
}

// ordinal counts the four-byte codes that come before the one at the start of
// src. Their bytes alternate between 81 to FE and the digits, 30 to 39.
func ordinal(src []byte) (n int, ok bool) {
	if len(src) < 4 {
		return 0, false
	}
	for i := 0; i < 4; i += 2 {
		high, digit := src[i]-0x81, src[i+1]-'0'
		if high >= 126 || digit >= 10 {
			return 0, false
		}
		n = (n*126+int(high))*10 + int(digit)
	}
	return n, true
}

// readFourBytes reads what a table's tree lacks. Only gb18030 has ranges.
func readFourBytes(ranges []fourByteRange, src []byte) (rune, int) {
	n, ok := ordinal(src)
	if !ok || len(ranges) == 0 {
		return malformed, 1
	}
	// The first range starts at zero, so there is one that starts at n or before.
	in := ranges[sort.Search(len(ranges), func(i int) bool { return ranges[i].start > n })-1]
	if r := in.first + rune(n-in.start); r <= in.last {
		return r, 4
	}
	return malformed, 4
}
