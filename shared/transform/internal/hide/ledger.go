package hide

import (
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"log/slog"
	"reflect"
	"slices"
	"strings"
	"time"

	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/shared/fault"
	"binrelay/shared/rules"
	"binrelay/shared/transform"
	"binrelay/shared/transform/treat"
)

// ledger records how each table is transformed, and compares that with what an earlier leader recorded.
type ledger struct {
	topics rules.Topics
	log    *slog.Logger
	keyID  string
	// code is the value of hashing.accept_new_keys that accepts today's settings.
	code     string
	accepted bool

	// pins are those of the term's beginning.
	pins change.Pins
	// keys has the columns by which each table, or any of its branches, is pinned.
	keys    map[change.TableName][]string
	records map[change.TableName]treat.Record
	// seen has each table's last definition. Only at its first can the settings be the cause of a difference.
	seen  map[change.TableName]*change.Definition
	swept bool
}

func newLedger(setup transform.Setup, records map[change.TableName]treat.Record) (*ledger, error) {
	settings := setup.Pipeline
	// Derived, so that no value's hash is the id.
	id, idErr := hkdf.Key(sha256.New, []byte(settings.Hashing.Key), nil, "binrelay key id", 8)
	pins, err := catalog.Pins.All(setup.Stored)
	l := &ledger{
		topics: settings.Topics, log: setup.Log, keyID: hex.EncodeToString(id),
		pins: pins, records: records, seen: map[change.TableName]*change.Definition{},
	}
	l.keys = map[change.TableName][]string{}
	for name, pin := range pins {
		if !pin.Retired {
			l.keys[name.Whole()] = append(l.keys[name.Whole()], pin.Key...)
		}
	}
	hashing := []string{l.keyID}
	for _, t := range settings.Transforms {
		if len(t.Hash) > 0 {
			hashing = append(hashing, fmt.Sprintf("%q %q", t.Tables, t.Hash))
		}
	}
	l.code = "k" + treat.Digest(hashing)
	l.accepted = settings.Hashing.AcceptNewKeys == l.code
	return l, errors.Join(idErr, err)
}

// note adds to the batch's catalog entries what has changed for its tables.
func (l *ledger) note(batch *change.Batch) error {
	l.sweep(batch.Catalog)
	var broken []change.TableName // those whose topics no longer replay to the table
	for _, table := range batch.Tables {
		l.followRename(table, batch.Catalog)
		last, seen := l.seen[table.Name]
		if table.Gone {
			l.seen[table.Name] = nil // let go of its definition
		}
		if table.Definition == nil || table.Definition == last && !l.records[table.Name].Renamed {
			continue
		}
		l.seen[table.Name] = table.Definition
		breaks, err := l.noteTable(table, !seen, batch.Catalog)
		if err != nil {
			return err
		}
		if breaks {
			broken = append(broken, table.Name)
		}
	}
	if len(broken) > 0 {
		catalog.Breaks.Put(batch.Catalog, change.TableName{Database: rand.Text()}, &catalog.Break{Seq: batch.Mark.Seq, Skipped: broken, Transformed: true})
	}
	return nil
}

// followRename keeps a table's record with it, so that its next rows are compared with its last.
func (l *ledger) followRename(table change.Table, changes change.Entries) {
	from := table.Renamed.From
	if from == (change.TableName{}) || from == table.Name {
		return
	}
	record, recorded := l.records[from]
	_, hasRows := l.seen[from]
	// An online schema change, or a swap, leaves the name's topic with the rows that its own record describes.
	if own, has := l.records[table.Name]; has && l.pins[table.Name].Gone == nil {
		record = own
	} else if rules.IsWorking(from) || !recorded && !hasRows && l.pins[from].KeyFrom == "" {
		return
	}
	l.keys[table.Name] = slices.Concat(l.keys[table.Name], l.keys[from])
	record.Renamed = true
	l.put(table.Name, record, changes)
}

// noteTable records one table, and reports whether the settings now give it other rows or keys. first marks its first definition in the term.
func (l *ledger) noteTable(table change.Table, first bool, changes change.Entries) (breaks bool, err error) {
	pin, plan := l.pins[table.Name], treat.PlanOf(table.Definition)
	key := slices.Concat(table.Definition.PrimaryKey, l.keys[table.Name])
	if pin.KeyFrom == "" {
		key = append(key, l.topics.For(table.Name).Key...)
	}
	// A pin keeps a renamed column's old name until the table is placed again.
	key = slices.DeleteFunc(key, func(column string) bool { return table.Definition.Index(column) < 0 })
	earlier, recorded := l.records[table.Name]
	now := plan.Record(key, l.keyID)
	now.Refiltered = earlier.Refiltered
	// A name that was given up may now be that of another table.
	if earlier.Renamed || first && pin.KeyFrom != "" && !pin.Retired && (pin.Gone == nil || recorded) {
		if err := l.checkKeys(table.Name, plan, key); err != nil {
			return false, err
		}
		l.report(table.Name, earlier, now)
		if now.Filter != earlier.Filter {
			now.Refiltered = time.Now().UTC()
		}
		breaks = now.Filter != earlier.Filter || plan.MovesKeys(earlier, key, l.keyID)
	}
	l.put(table.Name, now, changes)
	return breaks, nil
}

func (l *ledger) put(name change.TableName, now treat.Record, changes change.Entries) {
	switch {
	case reflect.DeepEqual(now, l.records[name]):
	case reflect.ValueOf(now).IsZero():
		delete(l.records, name)
		treat.Records.Put(changes, name, nil)
	default:
		l.records[name] = now
		treat.Records.Put(changes, name, &now)
	}
}

// sweep forgets, once in a term, the tables that have lost their pins.
func (l *ledger) sweep(changes change.Entries) {
	if l.swept {
		return
	}
	l.swept = true
	for name := range l.records {
		if _, pinned := l.pins[name]; !pinned {
			l.put(name, treat.Record{}, changes)
		}
	}
}

func (l *ledger) checkKeys(name change.TableName, plan *treat.Plan, key []string) error {
	if routing := l.pins[name].Routing; routing != nil && plan != nil && plan.HidingOf(routing.Column).Action != rules.Filter {
		return plan.RoutingError(plan.HidingOf(routing.Column), routing.Column)
	}
	for _, column := range l.keys[name] {
		if plan != nil && plan.HidingOf(column).Action != rules.Filter && plan.HidingOf(column).Action != rules.Hash {
			return plan.KeyError(plan.HidingOf(column), column)
		}
	}
	earlier := l.records[name]
	if !plan.MovesKeys(earlier, key, l.keyID) {
		return nil
	}
	if l.accepted {
		l.log.Warn("a table's rows get new keys, as hashing.accept_new_keys allows; its topic still has them under the old keys", "table", name.String())
		return nil
	}
	cause := "transforms now hashes other columns of the key"
	if now := plan.Record(key, l.keyID); earlier.HashesKey && now.HashesKey && earlier.KeyID != now.KeyID {
		cause = "hashing.key has changed"
	}
	return fault.Permanentf("%s, so the rows of table %q would get other values of (%s), and move to other partitions; go back to the earlier settings, "+
		"or set hashing.accept_new_keys: %s and %s", cause, name, strings.Join(slices.Compact(slices.Sorted(slices.Values(key))), ", "),
		l.code, l.resending(name))
}

// resending says how to replace what a table has sent, without losing anything else.
func (l *ledger) resending(name change.TableName) string {
	if l.topics.For(name).Outbox {
		return "tell the consumers, but keep the topics: no snapshot restores an outbox's events"
	}
	topics, tables := l.pins.TopicsOf(name), []string{name.String()}
	for other, pin := range l.pins {
		if !pin.Retired && pin.Gone == nil && slices.Contains(topics, pin.Topic) {
			tables = append(tables, other.Whole().String())
		}
	}
	slices.Sort(tables)
	return fmt.Sprintf("delete the topic (%s), then take a snapshot of every table on it (%s)", strings.Join(topics, ", "), strings.Join(slices.Compact(tables), ", "))
}

func (l *ledger) report(name change.TableName, earlier, now treat.Record) {
	const resend = "earlier messages stay as they are; `binrelay snapshot` sends the rows afresh"
	log := l.log.With("table", name.String(), "topic", strings.Join(l.pins.TopicsOf(name), ", "))
	if now.Filter != earlier.Filter {
		log.Warn("a table's filter has changed, so its topic no longer matches the condition", "remedy",
			"`binrelay snapshot` sends the rows that it now admits; to be rid of the others, stop the relay and "+l.resending(name))
	}
	if now.Hides != earlier.Hides {
		log.Warn("a table's hidden columns have changed", "remedy", resend)
	}
	if now.KeyID != earlier.KeyID && now.KeyID != "" && earlier.KeyID != "" {
		log.Warn("hashing.key has changed, so equal values no longer have the hashes that they had", "remedy", resend)
	}
}
