package rows

import (
	"bytes"
	"errors"

	"binrelay/shared/change"
	"binrelay/shared/charset"
)

// image says which columns one side of an event's rows has.
type image struct {
	columns bitmap
	count   int
	partial bool // a kept column is not among them
	paired  bool // it is one of an update's two
}

func (d *Decoder) readImageColumns(c *cursor) image {
	im := image{columns: c.bitmap(len(d.fields))}
	if c.failed {
		return im
	}
	for i := range d.fields {
		if im.columns.has(i) {
			im.count++
		} else if d.fields[i].format != nil {
			im.partial = true
		}
	}
	return im
}

// readImage reads a bit for each column in the image, set for NULL, and then
// the other values. update is nil unless JSON may be logged as differences.
func (d *Decoder) readImage(c *cursor, im *image, cells *change.Cells, update *partialUpdate) error {
	nulls, seen := c.bitmap(im.count), 0
	if c.failed {
		return errShort
	}
	for i := range d.fields {
		f := &d.fields[i]
		if !im.columns.has(i) {
			f.skip(cells, change.Absent)
			continue
		}
		if seen++; nulls.has(seen - 1) {
			f.skip(cells, change.Null)
			continue
		}
		raw := f.cut(c)
		if c.failed {
			return f.blame(errShort)
		}
		if f.format == nil {
			continue
		}
		var text []byte
		var err error
		switch {
		case update != nil && f.document != notJSON:
			if text, err = update.appendDocument(cells.Text, f.document, raw); errors.Is(err, errNoBase) && update.partial {
				cells.Close(change.Absent)
				continue
			}
		case im.paired:
			text, err = f.appendPaired(cells.Text, raw)
		default:
			text, err = f.format(cells.Text, raw)
		}
		if err != nil && !d.accepts(f, err) {
			return f.blame(err)
		}
		cells.Text = text
		cells.Close(change.Present)
	}
	return nil
}

// appendPaired copies the text from an update's first image if the value is unchanged.
func (f *field) appendPaired(dst, raw []byte) ([]byte, error) {
	if last := &f.last; last.raw != nil && bytes.Equal(raw, last.raw) {
		return append(dst, dst[last.start:last.end]...), nil
	}
	text, err := f.format(dst, raw)
	if err == nil {
		f.last.raw, f.last.start, f.last.end = raw, len(dst), len(text)
	}
	return text, err
}

// forgetValues follows each update, since the cells may be cut back or replaced before the next.
func (d *Decoder) forgetValues() {
	for i := range d.fields {
		d.fields[i].last.raw = nil
	}
}

func (d *Decoder) accepts(f *field, err error) bool {
	if d.OnUnmapped == nil || !errors.Is(err, charset.ErrUnmapped) {
		return false
	}
	d.OnUnmapped(f.name)
	return true
}

// skip closes the cell of a column that has no value, if it is kept.
func (f *field) skip(cells *change.Cells, state change.State) {
	if f.format != nil {
		cells.Close(state)
	}
}

func (f *field) cut(c *cursor) []byte {
	if f.prefix == 0 {
		return c.bytes(f.size)
	}
	return c.bytes(c.fixed(f.prefix))
}
