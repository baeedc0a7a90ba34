package explain

import (
	"context"

	"binrelay/shared/change"
	"binrelay/shared/format/message"
)

// listSubjects asks the schema registry, if the format has one. An outbox table's events have no schema.
func (t *Table) listSubjects(ctx context.Context, format message.Format) error {
	if format.Subjects == nil || t.definition == nil || t.Routing != nil && t.Routing.Outbox != nil {
		return nil
	}
	topics := []string{t.Topic}
	if t.Routing != nil {
		topics = nil
		for _, branch := range t.Branches {
			topics = append(topics, branch.Topic)
		}
	}
	for _, topic := range topics {
		pin := change.Pin{Topic: topic, Key: t.pin.Key}
		writer, err := format.NewTable(change.Table{Name: t.TableName, Definition: t.definition, Placement: change.Placement{Pin: pin}})
		if err != nil {
			return err
		}
		subjects, err := format.Subjects(ctx, writer)
		if err != nil {
			return err
		}
		t.Subjects = append(t.Subjects, subjects...)
	}
	return nil
}
