package binlog

import (
	"github.com/go-mysql-org/go-mysql/replication"

	"binrelay/shared/fault"
)

// The remedies for a binlog that lacks changes.
const (
	// StepOver is for one event or transaction.
	StepOver = "run `binrelay checkpoint skip` to go on without it, and then `binrelay snapshot` for the tables that lost changes"
	// StartAfresh is for a position that cannot be read from.
	StartAfresh = "choose where to go on with `binrelay checkpoint set`, and then run `binrelay snapshot` for the tables that lost changes"
)

// Overlook lets the dump go on past an Obstacle. It does nothing to another step.
func (s *Step) Overlook() { s.overlooked = true }

func (c *Cursor) incident() error {
	return c.obstacle(fault.Permanentf("the server logged an incident at %s, which means that changes are missing from its binlog; %s",
		c.step.After.Place, StepOver))
}

func (c *Cursor) unknown(eventType replication.EventType) error {
	return c.obstacle(fault.Permanentf("the event before %s is of type %d, which this release does not know and which may carry rows; upgrade binrelay, or %s",
		c.step.After.Place, eventType, StepOver))
}

func (c *Cursor) obstacle(cause error) error {
	// A dump by GTIDs repeats the events that have none.
	if at := c.step.After; at.File == c.from.File && at.Offset <= c.from.Offset {
		return c.pass()
	}
	c.step.overlooked = c.repeat
	if err := c.emit(Obstacle, ""); err != nil {
		return err
	}
	switch {
	case !c.step.overlooked:
		return cause
	case c.open && !c.explicit:
		return c.emit(Rollback, "") // the event stands alone under its GTID
	}
	return c.pass()
}
