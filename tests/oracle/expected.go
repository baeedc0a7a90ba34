package oracle

import (
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twpayne/go-geom/encoding/wkb"
	"github.com/twpayne/go-geom/encoding/wkt"
)

func marshal[T string | []string | []byte | []float32](value T) (string, error) {
	text, err := json.Marshal(value)
	return string(text), err
}

func isSpatial(kind string) bool {
	return holdsBytes(kind) && kind != "vector" && !strings.HasSuffix(kind, "binary") && !strings.HasSuffix(kind, "blob")
}

// plainValue is the JSON on which both formats agree.
func plainValue(c column, text string) (string, error) {
	switch c.kind {
	case "tinyint", "smallint", "mediumint", "int", "bigint", "year", "bit", "decimal", "float", "double":
		number, _ := canonical(c.kind, text) // the caller checks that it is JSON
		return number, nil
	}
	if !holdsBytes(c.kind) {
		return marshal(text)
	}
	raw, err := hex.DecodeString(text)
	if err != nil {
		return "", err
	}
	return marshal(raw)
}

var multiPoint = regexp.MustCompile(`MULTIPOINT \([^)]*\)`)

func maxwellValue(c column, text string) (string, error) {
	switch {
	case c.kind == "json":
		return text, nil
	case c.kind == "set" && text == "":
		return "[]", nil
	case c.kind == "set":
		return marshal(strings.Split(text, ","))
	case !isSpatial(c.kind):
		return plainValue(c, text)
	}
	raw, _ := hex.DecodeString(text)
	geometry, err := wkb.Unmarshal(raw[min(4, len(raw)):])
	if err == nil {
		text, err = wkt.Marshal(geometry)
	}
	if err != nil {
		return "", err
	}
	return marshal(multiPoint.ReplaceAllStringFunc(text, strings.NewReplacer("(", "((", ", ", "), (", ")", "))").Replace))
}

func debeziumValue(c column, text string) (string, error) {
	switch {
	case c.kind == "bit":
		width, _ := strconv.Atoi(c.precision)
		value, err := strconv.ParseUint(text, 10, 64)
		if err != nil || width == 1 {
			return strconv.FormatBool(value == 1), err
		}
		return marshal(binary.LittleEndian.AppendUint64(nil, value)[:(width+7)/8])
	case c.kind == "decimal":
		return twosComplement(strings.Replace(text, ".", "", 1))
	case c.kind == "time":
		span, err := time.ParseDuration(strings.Replace(strings.Replace(text, ":", "h", 1), ":", "m", 1) + "s")
		return fmt.Sprint(span.Microseconds()), err
	case c.kind == "date", c.kind == "datetime", c.kind == "timestamp":
		return debeziumMoment(c.kind, text), nil
	case c.kind == "vector":
		raw, _ := hex.DecodeString(text)
		floats := []float32{}
		for item := range slices.Chunk(raw, 4) {
			floats = append(floats, math.Float32frombits(binary.LittleEndian.Uint32(item)))
		}
		return marshal(floats)
	case isSpatial(c.kind):
		return debeziumGeometry(c.kind, text)
	}
	return plainValue(c, text)
}

func twosComplement(digits string) (string, error) {
	n, ok := new(big.Int).SetString(digits, 10)
	if !ok {
		return "", strconv.ErrSyntax
	}
	size := n.BitLen()/8 + 1
	if n.Sign() < 0 {
		size = new(big.Int).Not(n).BitLen()/8 + 1
		n.Add(n, new(big.Int).Lsh(big.NewInt(1), uint(8*size)))
	}
	return marshal(n.FillBytes(make([]byte, size)))
}

func debeziumMoment(kind, text string) string {
	moment, err := time.Parse(time.DateTime[:min(len(text), len(time.DateTime))], text)
	switch _, fraction, _ := strings.Cut(text, "."); {
	case err != nil:
		return "null"
	case kind == "date":
		return fmt.Sprint(moment.Unix() / 86400)
	case kind == "timestamp":
		return `"` + strings.Replace(text, " ", "T", 1) + `Z"`
	case len(fraction) <= 3:
		return fmt.Sprint(moment.UnixMilli())
	}
	return fmt.Sprint(moment.UnixMicro())
}

func debeziumGeometry(kind, text string) (string, error) {
	raw, _ := hex.DecodeString(text)
	geometry, err := wkb.Unmarshal(raw[min(4, len(raw)):])
	if err != nil {
		return "", err
	}
	srid, place := "null", ""
	if number := binary.LittleEndian.Uint32(raw); number != 0 {
		srid = fmt.Sprint(number)
	}
	if kind == "point" {
		place = fmt.Sprintf(`"x":%v,"y":%v,`, geometry.FlatCoords()[0], geometry.FlatCoords()[1])
	}
	encoded, err := marshal(raw[4:])
	return fmt.Sprintf(`{%s"wkb":%s,"srid":%s}`, place, encoded, srid), err
}
