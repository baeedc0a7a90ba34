package rocketqueue

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"strings"
	"unicode/utf8"

	"binrelay/shared/change"
	"binrelay/shared/rocketmq"
)

const (
	// base64Suffix ends the name of a property whose value RocketMQ could not carry as it is.
	base64Suffix = ".base64"
	// omittedProperty names one that was left out for its size.
	omittedProperty = "binrelay.omitted"
	// ownRoom is kept for the id, the tag and omittedProperty.
	ownRoom = 2 << 10
)

// propertiesOf is valid until the next call. The headers come first, so the sequence number always has room.
func (w *write) propertiesOf(record *change.Record, l *lane, seq uint64) rocketmq.Properties {
	p := w.properties[:0]
	for _, header := range record.Headers {
		p = addProperty(p, header.Key, header.Value)
	}
	p = addProperty(p, rocketmq.KeysProperty, record.Key)
	id := messageID(l.digest, seq)
	p = p.Add(rocketmq.IDProperty, id[:])
	if tag := w.tagOf(record.Table); len(tag) > 0 {
		p = p.Add(rocketmq.TagsProperty, tag)
	}
	w.properties = p
	return p
}

func addProperty(p rocketmq.Properties, name string, value []byte) rocketmq.Properties {
	if len(value) == 0 {
		return p
	}
	stored := name
	if bytes.IndexByte(value, 1) >= 0 || bytes.IndexByte(value, 2) >= 0 || !utf8.Valid(value) {
		stored, value = name+base64Suffix, base64.StdEncoding.AppendEncode(nil, value)
	}
	if len(p)+len(stored)+len(value) > rocketmq.MaxPropertiesBytes-ownRoom {
		return p.Add(omittedProperty, []byte(name))
	}
	return p.Add(stored, value)
}

// messageID is the same for a repeat. RocketMQ's tools read bytes 10 to 13 as the
// time since the month began, and search for the id from then on, so those stay zero.
func messageID(digest uint32, seq uint64) (id [32]byte) {
	const digits = "0123456789ABCDEF"
	var raw [16]byte
	binary.BigEndian.PutUint64(raw[2:], seq>>16)
	binary.BigEndian.PutUint32(raw[0:], digest)
	binary.BigEndian.PutUint16(raw[14:], uint16(seq))
	for i, b := range raw {
		id[2*i], id[2*i+1] = digits[b>>4], digits[b&15]
	}
	return id
}

func (w *write) tagOf(table *change.TableName) []byte {
	if w.cluster.Tag == "" || table == nil {
		return nil
	}
	if table != w.tagged {
		tag := strings.NewReplacer("{database}", table.Database, "{table}", table.Table).Replace(w.cluster.Tag)
		w.tagged, w.tag = table, []byte(strings.Map(subscribable, tag))
	}
	return w.tag
}

// subscribable replaces what would end a property, or a tag in a subscription.
func subscribable(r rune) rune {
	if r <= ' ' || r == '|' {
		return '_'
	}
	return r
}

// recordOf gives every property but the key as a header.
func recordOf(m rocketmq.Message) change.Record {
	record := change.Record{Offset: m.Offset, Time: m.Stored, Restamped: true, Value: m.Body}
	for name, value := range m.Properties.All() {
		if plain, encoded := strings.CutSuffix(name, base64Suffix); encoded {
			if decoded, err := base64.StdEncoding.AppendDecode(nil, value); err == nil {
				name, value = plain, decoded
			}
		}
		if name == rocketmq.KeysProperty {
			record.Key = value
		} else {
			record.Headers = append(record.Headers, change.Header{Key: name, Value: value})
		}
	}
	return record
}
