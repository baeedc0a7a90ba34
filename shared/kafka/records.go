package kafka

import (
	"github.com/twmb/franz-go/pkg/kgo"

	"binrelay/shared/change"
)

// FromRecords converts what franz-go has read. The keys and values are not copied.
func FromRecords(read []*kgo.Record) []change.Record {
	records, headers := make([]change.Record, len(read)), make([]change.Header, 0, 2*len(read))
	for i, r := range read {
		first := len(headers)
		for _, header := range r.Headers {
			headers = append(headers, change.Header(header))
		}
		records[i] = change.Record{
			Topic: r.Topic, Partition: r.Partition, Offset: r.Offset, Time: r.Timestamp, Restamped: r.Attrs.TimestampType() != 0,
			Key: r.Key, Value: r.Value, Headers: headers[first:len(headers):len(headers)],
		}
	}
	return records
}

// Records converts records for franz-go's producer, in memory that is used again after Reset.
type Records struct {
	// All holds the records since the last Reset.
	All     []*kgo.Record
	block   []kgo.Record
	headers []kgo.RecordHeader
}

// Add appends to All. It moves no earlier record, which the producer may hold by now.
func (c *Records) Add(records []change.Record) {
	for i := range records {
		r, first := &records[i], len(c.headers)
		for _, header := range r.Headers {
			c.headers = append(c.headers, kgo.RecordHeader(header))
		}
		if len(c.block) == cap(c.block) {
			c.block = make([]kgo.Record, 0, 2*cap(c.block)+1)
		}
		c.block = c.block[:len(c.block)+1]
		to := &c.block[len(c.block)-1] // new, or cleared by Reset
		to.Topic, to.Partition, to.Timestamp, to.Key, to.Value, to.Headers = r.Topic, r.Partition, r.Time, r.Key, r.Value, c.headers[first:]
		c.All = append(c.All, to)
	}
}

// Reset may be called once the producer has finished with every record.
func (c *Records) Reset() {
	clear(c.All) // so that the keys and values can be collected
	clear(c.block)
	clear(c.headers)
	c.All, c.block, c.headers = c.All[:0], c.block[:0], c.headers[:0]
}
