package debezium

import (
	"context"
	"errors"
	"fmt"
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

// register returns a schema's id. A schema that is there already needs only the right to read.
func (r Registry) register(ctx context.Context, topic string, isKey bool, schema connect.Schema) (int, error) {
	text, subjects := avro.Schema(schema), []string{topic + "-value", topic + "-" + schema.Name}
	if isKey {
		subjects[0] = topic + "-key"
	}
	if r.Subjects == TopicRecordSubjects {
		subjects = subjects[1:]
	}
	for ; ; subjects = subjects[1:] {
		id, err := r.Client.Find(ctx, subjects[0], text)
		if !errors.Is(err, registry.ErrNotFound) {
			return id, err
		}
		latest, err := r.Client.Latest(ctx, subjects[0])
		if err != nil && !errors.Is(err, registry.ErrNotFound) {
			return 0, err
		}
		earlier, _ := avro.Parse(latest) // it is zero if there is none, and the registry alone judges one of another kind
		if len(subjects) == 1 || earlier.Name == "" || tableOf(earlier) == tableOf(schema) {
			changed := compare(earlier, schema)
			revived, err := r.misreadRevived(ctx, subjects[0], earlier, schema)
			if err != nil {
				return 0, err
			}
			changed.misread = append(changed.misread, revived...)
			return r.add(ctx, subjects[0], text, changed)
		}
	}
}

// misreadRevived compares each column that the latest version lacks with the newest version that had its name.
func (r Registry) misreadRevived(ctx context.Context, subject string, latest, now connect.Schema) (misread []string, err error) {
	sought := lacking(latest, columnsOf(now).Fields)
	if latest.Name == "" || len(sought) == 0 {
		return nil, nil
	}
	numbers, err := r.Client.Versions(ctx, subject)
	if err != nil {
		return nil, err
	}
	slices.Sort(numbers)
	for i := len(numbers) - 1; i >= 0 && len(sought) > 0; i-- {
		text, err := r.Client.Version(ctx, subject, numbers[i])
		if err != nil {
			return nil, err
		}
		older, _ := avro.Parse(text) // one of another kind is zero, and has no column
		misread = append(misread, compare(older, connect.Record("", sought...)).misread...)
		sought = lacking(older, sought)
	}
	return misread, nil
}

// lacking returns those of the columns that the record does not have.
func lacking(record connect.Schema, columns []connect.Field) []connect.Field {
	row := columnsOf(record)
	return slices.DeleteFunc(slices.Clone(columns), func(column connect.Field) bool { return row.Member(column.Name).Type != "" })
}

// tableOf leaves out the source's name, which may differ where a topic is taken over from Debezium.
func tableOf(record connect.Schema) string {
	parts := strings.Split(record.Name, ".")
	return strings.Join(parts[max(0, len(parts)-3):], ".")
}

func (r Registry) add(ctx context.Context, subject, text string, changed evolution) (int, error) {
	remedy := fmt.Sprintf("adapt the consumers, set that subject's compatibility to NONE (PUT /config/%s), and start again; "+
		"it can be set back once the table's next row is sent", subject)
	if len(changed.misread) > 0 {
		level, err := r.Client.Compatibility(ctx, subject)
		if err != nil {
			return 0, err
		}
		if level != "NONE" {
			return 0, fault.Permanentf("subject %q has the compatibility %s, but %s, so a consumer with the other schema would read wrong values; %s",
				subject, level, strings.Join(changed.misread, ", "), remedy)
		}
	}
	id, err := r.Client.Register(ctx, subject, text)
	if errors.Is(err, registry.ErrIncompatible) {
		return 0, fault.Permanentf("subject %q refuses the new schema, in which %s: %w; %s", subject, changed, err, remedy)
	}
	return id, err
}

// evolution says in words how a schema differs from the one before.
type evolution struct {
	changes []string
	// misread are those of the changes that registries accept, although the same bytes now mean another value.
	misread []string
}

func (e evolution) String() string {
	const shown = 10
	switch {
	case len(e.changes) == 0:
		return "no column has another type than in the latest version"
	case len(e.changes) > shown:
		return fmt.Sprintf("%s and %d more", strings.Join(e.changes[:shown], ", "), len(e.changes)-shown)
	}
	return strings.Join(e.changes, ", ")
}

// columnsOf returns the row of an envelope, and a key as it is.
func columnsOf(record connect.Schema) connect.Schema {
	if strings.HasSuffix(record.Name, ".Envelope") {
		return record.Member("after")
	}
	return record
}

func compare(earlier, now connect.Schema) (e evolution) {
	earlier, now = columnsOf(earlier), columnsOf(now)
	for _, field := range now.Fields {
		old := earlier.Member(field.Name)
		switch {
		case old.Type == "":
			e.changes = append(e.changes, fmt.Sprintf("column %q is new", field.Name))
		case typeOf(old) != typeOf(field.Schema):
			words := fmt.Sprintf("column %q changes from %s to %s", field.Name, typeOf(old), typeOf(field.Schema))
			e.changes = append(e.changes, words)
			if unitOf(old) != unitOf(field.Schema) {
				e.misread = append(e.misread, words)
			}
		}
	}
	for _, field := range earlier.Fields {
		if now.Member(field.Name).Type == "" {
			e.changes = append(e.changes, fmt.Sprintf("column %q is gone", field.Name))
		}
	}
	return e
}

func typeOf(s connect.Schema) string { return strings.TrimSpace(string(s.Type) + " " + unitOf(s)) }

// unitOf says what a value counts, where its type does not.
func unitOf(s connect.Schema) string {
	switch s.Name {
	case connect.DecimalName:
		return "(a decimal of scale " + s.Parameter(connect.Scale) + ")"
	case dateName, connect.DateName:
		return "(days)"
	case millisName, connect.TimestampName:
		return "(milliseconds)"
	case microsName:
		return "(microseconds)"
	case microTimeName:
		return "(microseconds of a TIME)"
	case bitsName:
		return "(bits)"
	}
	return ""
}
