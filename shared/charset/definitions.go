package charset

import "slices"

// A definition is what the servers say about a character set.
type definition struct {
	name       string
	maxBytes   int
	computed   decoder // nil if there is a file in tables/
	collations []idRange
}

// An idRange holds the collation ids from first to last.
type idRange struct{ first, last uint16 }

// MariaDB numbers a NO PAD collation this far above its padding twin, and gives
// each Unicode character set a block of 256 ids for UCA 14 from firstUCA14 on.
const (
	noPadOffset = 1024
	firstUCA14  = 2048
)

var definitions = []definition{
	{"utf8mb4", 4, decodeUTF8, []idRange{{45, 46}, {224, 247}, {255, 323}, {608, 611}, {2304, 2559}}},
	{"utf8mb3", 3, decodeUTF8, []idRange{{33, 33}, {76, 76}, {83, 83}, {192, 215}, {223, 223}, {576, 579}, {2048, 2303}}},
	{"ucs2", 2, decodeUTF16BE, []idRange{{35, 35}, {90, 90}, {128, 151}, {159, 159}, {640, 642}, {2560, 2815}}},
	{"utf16", 4, decodeUTF16BE, []idRange{{54, 55}, {101, 124}, {672, 674}, {2816, 3071}}},
	{"utf16le", 4, decodeUTF16LE, []idRange{{56, 56}, {62, 62}}},
	{"utf32", 4, decodeUTF32, []idRange{{60, 61}, {160, 183}, {736, 738}, {3072, 3327}}},
	{"binary", 1, decodeUTF8, ids(63)},

	{"armscii8", 1, nil, ids(32, 64)},
	{"ascii", 1, nil, ids(11, 65)},
	{"big5", 2, nil, ids(1, 84)},
	{"cp1250", 1, nil, ids(26, 34, 44, 66, 99)},
	{"cp1251", 1, nil, ids(14, 23, 50, 51, 52)},
	{"cp1256", 1, nil, ids(57, 67)},
	{"cp1257", 1, nil, ids(29, 58, 59)},
	{"cp850", 1, nil, ids(4, 80)},
	{"cp852", 1, nil, ids(40, 81)},
	{"cp866", 1, nil, ids(36, 68)},
	{"cp932", 2, nil, ids(95, 96)},
	{"dec8", 1, nil, ids(3, 69)},
	{"eucjpms", 3, nil, ids(97, 98)},
	{"euckr", 2, nil, ids(19, 85)},
	{"gb18030", 4, nil, ids(248, 249, 250)},
	{"gb2312", 2, nil, ids(24, 86)},
	{"gbk", 2, nil, ids(28, 87)},
	{"geostd8", 1, nil, ids(92, 93)},
	{"greek", 1, nil, ids(25, 70)},
	{"hebrew", 1, nil, ids(16, 71)},
	{"hp8", 1, nil, ids(6, 72)},
	{"keybcs2", 1, nil, ids(37, 73)},
	{"koi8r", 1, nil, ids(7, 74)},
	{"koi8u", 1, nil, ids(22, 75)},
	{"latin1", 1, nil, ids(5, 8, 15, 31, 47, 48, 49, 94)},
	{"latin2", 1, nil, ids(2, 9, 21, 27, 77)},
	{"latin5", 1, nil, ids(30, 78)},
	{"latin7", 1, nil, ids(20, 41, 42, 79)},
	{"macce", 1, nil, ids(38, 43)},
	{"macroman", 1, nil, ids(39, 53)},
	{"sjis", 2, nil, ids(13, 88)},
	{"swe7", 1, nil, ids(10, 82)},
	{"tis620", 1, nil, ids(18, 89)},
	{"ujis", 3, nil, ids(12, 91)},
}

func ids(list ...uint16) []idRange {
	ranges := make([]idRange, len(list))
	for i, id := range list {
		ranges[i] = idRange{id, id}
	}
	return ranges
}

// OfCollation names the character set of a collation id, as the binlog gives
// it. It knows the collations that are built into MySQL and MariaDB, and not
// those that an administrator adds.
func OfCollation(id uint16) (name string, ok bool) {
	if noPadOffset < id && id < firstUCA14 {
		id -= noPadOffset
	}
	holdsID := func(r idRange) bool { return r.first <= id && id <= r.last }
	for _, def := range definitions {
		if slices.ContainsFunc(def.collations, holdsID) {
			return def.name, true
		}
	}
	return "", false
}
