package capture

import (
	"binrelay/jobs/relay/binlog"
	"binrelay/shared/outbox"
)

// Outbox is where a reader fills the next batch while the previous one commits.
type Outbox struct {
	*outbox.Outbox[Position, *feed]
}

type draft = outbox.Draft[Position, *feed]

// Point returns how far the reader has come.
func (o *Outbox) Point() binlog.Point { return o.Position().Point }
