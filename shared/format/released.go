package format

import (
	"github.com/twmb/franz-go/pkg/kgo"

	"binrelay/shared/change"
	"binrelay/shared/format/message"
	"binrelay/shared/kafka"
)

// SeqHeader is change.SeqHeader.
const SeqHeader = change.SeqHeader

// Read is Decode for a record of franz-go's.
func (r *Reader) Read(record *kgo.Record) (*message.Message, error) {
	return r.Decode(&kafka.FromRecords([]*kgo.Record{record})[0])
}
