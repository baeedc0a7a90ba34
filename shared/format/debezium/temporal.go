package debezium

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"binrelay/shared/change"
	"binrelay/shared/format/column"
	"binrelay/shared/format/jsontext"
)

const (
	dateLength    = len(time.DateOnly)
	secondsPerDay = 24 * 60 * 60
	epoch         = "1970-01-01 00:00:00.000000"
)

// inMillis tells the columns whose numbers count milliseconds from those that count microseconds.
func inMillis(c *change.Column, times Times) bool {
	return times == ConnectTimes || c.Type == "datetime" && c.Scale <= 3
}

func (c *field) appendTime(dst, text []byte) []byte {
	if c.times == ISOTimes {
		return jsontext.AppendText(dst, text)
	}
	micros := timeMicros(text)
	if inMillis(&c.Column.Column, c.times) {
		micros /= 1000
	}
	return strconv.AppendInt(dst, micros, 10)
}

func timeMicros(text []byte) int64 {
	if clock, negative := bytes.CutPrefix(text, []byte("-")); negative {
		return -clockMicros(clock)
	}
	return clockMicros(text)
}

func (c *field) appendMoment(dst, text []byte) []byte {
	switch {
	case !c.required && !isOnCalendar(text):
		return append(dst, "null"...)
	case c.times == ISOTimes || c.Type == "timestamp":
		var buffer [len(epoch) + 1]byte
		return jsontext.AppendText(dst, c.appendISO(buffer[:0], text))
	}
	return strconv.AppendInt(dst, c.momentOf(text), 10)
}

// orEpoch puts 1970 in place of a date that is on no calendar.
func orEpoch(text []byte) []byte {
	if isOnCalendar(text) {
		return text
	}
	return []byte(epoch[:max(dateLength, min(len(epoch), len(text)))])
}

func (c *field) appendISO(dst, text []byte) []byte {
	text = orEpoch(text)
	dst = append(dst, text[:dateLength]...)
	if len(text) > dateLength+1 {
		dst = append(append(dst, 'T'), text[dateLength+1:]...)
	}
	if c.Type == "timestamp" {
		return append(dst, 'Z')
	}
	return dst
}

// momentOf counts the column's units since 1970.
func (c *field) momentOf(text []byte) int64 {
	text = orEpoch(text)
	midnight, clock := dayOf(text).Unix(), text[min(len(text), dateLength+1):]
	switch {
	case c.Type == "date":
		return midnight / secondsPerDay
	case inMillis(&c.Column.Column, c.times):
		return midnight*1e3 + clockMicros(clock)/1e3
	}
	return midnight*1e6 + clockMicros(clock)
}

func dayOf(text []byte) time.Time {
	return time.Date(int(column.Unsigned(text[:4])), time.Month(column.Unsigned(text[5:7])), int(column.Unsigned(text[8:10])), 0, 0, 0, 0, time.UTC)
}

// isOnCalendar is false for a date such as 2024-00-00 or 2024-02-30.
func isOnCalendar(text []byte) bool {
	if len(text) < dateLength {
		return false
	}
	month, day := column.Unsigned(text[5:7]), int(column.Unsigned(text[8:10]))
	if month == 2 && day == 29 {
		return dayOf(text).Day() == day
	}
	return month <= 12 && day >= 1 && day <= [...]int{0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31}[month]
}

// clockMicros reads hh:mm:ss.f, where the hours may have three digits.
func clockMicros(clock []byte) int64 {
	var seconds, part, micros int64
	whole, fraction, _ := bytes.Cut(clock, []byte("."))
	for _, digit := range whole {
		if digit == ':' {
			seconds, part = (seconds+part)*60, 0
		} else {
			part = part*10 + int64(digit-'0')
		}
	}
	for i := range 6 {
		micros *= 10
		if i < len(fraction) {
			micros += int64(fraction[i] - '0')
		}
	}
	return (seconds+part)*1e6 + micros
}

func fromTemporal(dst []byte, c *change.Column, value gjson.Result, times Times) ([]byte, error) {
	if value.Type == gjson.String {
		return append(dst, strings.Replace(strings.TrimSuffix(value.Str, "Z"), "T", " ", 1)...), nil
	}
	number, err := strconv.ParseInt(value.Raw, 10, 64)
	if err != nil {
		return dst, column.ErrSpelling
	}
	if c.Type == "date" {
		return time.Unix(number*secondsPerDay, 0).UTC().AppendFormat(dst, time.DateOnly), nil
	}
	if inMillis(c, times) {
		number *= 1000
	}
	if c.Type == "time" {
		if number < 0 {
			dst, number = append(dst, '-'), -number
		}
		dst = fmt.Appendf(dst, "%02d:%02d:%02d", number/3600e6, number/60e6%60, number/1e6%60)
	} else {
		dst = time.UnixMicro(number).UTC().AppendFormat(dst, time.DateTime)
	}
	if c.Scale == 0 {
		return dst, nil
	}
	return append(dst, fmt.Sprintf(".%06d", (number%1e6+1e6)%1e6)[:1+min(6, c.Scale)]...), nil
}
