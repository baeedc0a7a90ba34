package maxwell

import (
	"encoding/base64"
	"encoding/binary"
	"math"
	"strconv"

	"github.com/twpayne/go-geom/encoding/wkb"
	"github.com/twpayne/go-geom/encoding/wkt"

	"binrelay/shared/format/column"
	"binrelay/shared/format/jsontext"
)

// The kinds of geometry, as WKB numbers them.
const (
	point = iota + 1
	lineString
	polygon
	multiPoint
	multiLineString
	multiPolygon
	collection
)

var geometryNames = [...]string{
	point: "POINT ", lineString: "LINESTRING ", polygon: "POLYGON ", multiPoint: "MULTIPOINT ",
	multiLineString: "MULTILINESTRING ", multiPolygon: "MULTIPOLYGON ", collection: "GEOMETRYCOLLECTION ",
}

const (
	sridBytes = 4
	// maxNesting bounds the stack that a collection of collections can take.
	maxNesting = 1000
)

// appendGeometry writes WKT, laid out as the Java Topology Suite does. Bytes that
// are no geometry, which old servers let in, are kept in base64.
func appendGeometry(dst, cell []byte) []byte {
	w := wktWriter{text: append(dst, '"'), rest: cell}
	w.take(sridBytes)
	w.geometry(true, 0)
	if w.broken || len(w.rest) > 0 {
		return jsontext.AppendBase64(dst, cell)
	}
	return append(w.text, '"')
}

// geometrySize counts what appendGeometry writes.
func geometrySize(cell []byte) int {
	const quotes = 2
	w := wktWriter{rest: cell, counts: true}
	w.take(sridBytes)
	w.geometry(true, 0)
	if w.broken || len(w.rest) > 0 {
		return quotes + jsontext.Base64Size(cell)
	}
	return quotes + w.counted + len(w.text)
}

// fromGeometry appends the cell with SRID 0.
func fromGeometry(dst []byte, text string) ([]byte, error) {
	geometry, err := wkt.Unmarshal(text)
	if err != nil {
		return fromBase64(dst, text)
	}
	raw, err := wkb.Marshal(geometry, binary.LittleEndian)
	if err != nil {
		return dst, column.ErrSpelling
	}
	return append(append(dst, make([]byte, sridBytes)...), raw...), nil
}

func fromBase64(dst []byte, text string) ([]byte, error) {
	dst, err := base64.StdEncoding.AppendDecode(dst, []byte(text))
	if err != nil {
		return dst, column.ErrSpelling
	}
	return dst, nil
}

// wktWriter reads the little-endian WKB that MySQL stores. Once it is broken, every read gives zero.
type wktWriter struct {
	text, rest []byte
	broken     bool
	// counts says that the text is not kept. Its length is then added to counted.
	counts  bool
	counted int
}

func (w *wktWriter) take(size int) uint64 {
	var number [8]byte
	if w.broken = w.broken || len(w.rest) < size; !w.broken {
		w.rest = w.rest[copy(number[:size], w.rest):]
	}
	return binary.LittleEndian.Uint64(number[:])
}

func (w *wktWriter) geometry(named bool, depth int) {
	order, kind := w.take(1), w.take(4)
	if w.broken = w.broken || order != 1 || kind < point || kind > collection || depth > maxNesting; w.broken {
		return
	}
	if named {
		w.text = append(w.text, geometryNames[kind]...)
	}
	w.list(kind, depth)
}

func (w *wktWriter) list(kind uint64, depth int) {
	count := uint64(1)
	if kind != point {
		count = w.take(4)
	}
	if count == 0 {
		w.text = append(w.text, "EMPTY"...)
		return
	}
	w.text = append(w.text, '(')
	for i := uint64(0); i < count && !w.broken; i++ {
		if w.counts {
			w.counted, w.text = w.counted+len(w.text), w.text[:0]
		}
		if i > 0 {
			w.text = append(w.text, ", "...)
		}
		switch kind {
		case point, lineString:
			w.text = strconv.AppendFloat(w.text, math.Float64frombits(w.take(8)), 'f', -1, 64)
			w.text = strconv.AppendFloat(append(w.text, ' '), math.Float64frombits(w.take(8)), 'f', -1, 64)
		case polygon:
			w.list(lineString, depth)
		default:
			w.geometry(kind == collection, depth+1)
		}
	}
	w.text = append(w.text, ')')
}
