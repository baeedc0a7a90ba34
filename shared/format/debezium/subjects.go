package debezium

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"binrelay/shared/fault"
	"binrelay/shared/format/avro"
	"binrelay/shared/format/connect"
	"binrelay/shared/registry"
)

// Registry is where Avro's schemas are kept, and under which subjects.
type Registry struct {
	Client   *registry.Client
	Subjects Subjects
}

// Subjects says how a schema's subject is named.
type Subjects string

// The values of registry.subjects.
const (
	// TopicSubjects gives <topic>-key and <topic>-value to a topic's first table, and to the others what TopicRecordSubjects does.
	TopicSubjects Subjects = "topic"
	// TopicRecordSubjects names each subject <topic>-<the record's full name>.
	TopicRecordSubjects Subjects = "topic-record"
)

// Choices lists the values that a configuration may give.
func (Subjects) Choices() []string {
	return []string{string(TopicSubjects), string(TopicRecordSubjects)}
}

// first returns the subject that a record gets unless another table has it.
func (r Registry) first(topic string, isKey bool, record string) string {
	switch {
	case r.Subjects == TopicRecordSubjects:
		return topic + "-" + record
	case isKey:
		return topic + "-key"
	}
	return topic + "-value"
}

// subject returns the subject that a record has, or would get now.
func (r Registry) subject(ctx context.Context, topic string, isKey bool, record string) (string, error) {
	first, own := r.first(topic, isKey, record), topic+"-"+record
	if first == own {
		return own, nil
	}
	latest, err := r.Client.Latest(ctx, first)
	if err == nil {
		// The registry alone judges a schema of another kind.
		if owner, err := avro.Parse(latest); err == nil && tableOf(owner.Name) != tableOf(record) {
			return own, nil
		}
		return first, nil
	}
	if !errors.Is(err, registry.ErrNotFound) {
		return "", err
	}
	// A table must not escape its own versions because another table's subject was deleted.
	switch _, err = r.Client.Latest(ctx, own); {
	case err == nil:
		return own, nil
	case fault.IsPermanent(err): // it is missing, or this login may not use it
		return first, nil
	}
	return "", err
}

// tableOf leaves out the source's name, which may differ where a topic is taken over from Debezium.
func tableOf(record string) string {
	parts := strings.Split(record, ".")
	return strings.Join(parts[max(0, len(parts)-3):], ".")
}

// register returns a schema's id. A schema that is there already needs only the right to read,
// and no check: add lets no version in whose units differ from those of the others.
func (r Registry) register(ctx context.Context, topic string, isKey bool, schema connect.Schema) (int, error) {
	text, first := avro.Schema(schema), r.first(topic, isKey, schema.Name)
	id, err := r.Client.Find(ctx, first, text)
	if !errors.Is(err, registry.ErrNotFound) {
		return id, err
	}
	subject, err := r.subject(ctx, topic, isKey, schema.Name)
	if err != nil {
		return 0, err
	}
	if subject != first {
		if id, err = r.Client.Find(ctx, subject, text); !errors.Is(err, registry.ErrNotFound) {
			return id, err
		}
	}
	return r.add(ctx, subject, schema)
}

// add refuses a change of units under every compatibility level, since registries disagree on which level a subject has.
// Its remedy is not the level NONE either, which Apicurio takes to mean the global level.
func (r Registry) add(ctx context.Context, subject string, schema connect.Schema) (int, error) {
	changed, err := r.evolutionTo(ctx, subject, schema)
	if err != nil {
		return 0, err
	}
	remedy := fmt.Sprintf("let the consumers read to the end and adapt them, soft-delete the subject (DELETE /subjects/%s, never with permanent=true), "+
		"and start again; earlier messages stay readable", url.PathEscape(subject))
	if len(changed.misread) > 0 {
		return 0, fault.Permanentf("in subject %q, %s, so a consumer with a fixed schema would read wrong values; %s", subject, strings.Join(changed.misread, ", "), remedy)
	}
	id, err := r.Client.Register(ctx, subject, avro.Schema(schema))
	if errors.Is(err, registry.ErrIncompatible) {
		return 0, fault.Permanentf("subject %q refuses the new schema, in which %s: %w; %s", subject, changed, err, remedy)
	}
	return id, err
}

// evolutionTo compares a schema with the subject's latest version, and each column that is missing there with the newest version that had its name.
func (r Registry) evolutionTo(ctx context.Context, subject string, now connect.Schema) (e evolution, err error) {
	numbers, err := r.Client.Versions(ctx, subject)
	if err != nil && !errors.Is(err, registry.ErrNotFound) {
		return e, err
	}
	slices.Sort(numbers)
	sought := columnsOf(now).Fields
	for i := len(numbers) - 1; i >= 0 && len(sought) > 0; i-- {
		text, err := r.Client.Version(ctx, subject, numbers[i])
		if err != nil {
			return e, err
		}
		older, _ := avro.Parse(text) // one of another kind is zero, and has no column
		changed := compare(older, connect.Record("", sought...))
		if i == len(numbers)-1 {
			e.changes = changed.changes
		}
		e.misread, sought = append(e.misread, changed.misread...), lacking(older, sought)
	}
	return e, nil
}
