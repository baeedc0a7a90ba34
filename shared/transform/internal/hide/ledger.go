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
	pins    change.Pins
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
	var broken []change.TableName // those whose topics no longer replay to the table
	for _, table := range batch.Tables {
		last, seen := l.seen[table.Name]
		if table.Gone {
			l.seen[table.Name] = nil // let go of its definition
		}
		if table.Definition == nil || table.Definition == last {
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
	l.sweep(batch.Catalog)
	return nil
}

// noteTable records one table, and reports whether the settings now give it other rows or keys. first marks its first definition in the term.
func (l *ledger) noteTable(table change.Table, first bool, changes change.Entries) (breaks bool, err error) {
	pin, plan := l.pins[table.Name], treat.PlanOf(table.Definition)
	key := slices.Concat(table.Definition.PrimaryKey, pin.Key)
	if pin.KeyFrom == "" {
		key = append(key, l.topics.For(table.Name).Key...)
	}
	// A pin keeps a renamed column's old name until the table is placed again.
	key = slices.DeleteFunc(key, func(column string) bool { return table.Definition.Index(column) < 0 })
	earlier, recorded := l.records[table.Name]
	now := plan.Record(key, l.keyID)
	now.Refiltered = earlier.Refiltered
	// A name that was given up may now be that of another table.
	if first && pin.KeyFrom != "" && !pin.Retired && (pin.Gone == nil || recorded) {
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
		if _, pinned := l.pins[name]; !pinned && l.seen[name] == nil {
			l.put(name, treat.Record{}, changes)
		}
	}
}

func (l *ledger) checkKeys(name change.TableName, plan *treat.Plan, key []string) error {
	if routing := l.pins[name].Routing; routing != nil && plan != nil && plan.HidingOf(routing.Column).Action != rules.Filter {
		return plan.RoutingError(plan.HidingOf(routing.Column), routing.Column)
	}
	for _, column := range l.pins[name].Key {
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
		"or set hashing.accept_new_keys: %s, delete topic %s and take a snapshot", cause, name, strings.Join(slices.Compact(slices.Sorted(slices.Values(key))), ", "),
		l.code, strings.Join(l.pins.TopicsOf(name), ", "))
}

func (l *ledger) report(name change.TableName, earlier, now treat.Record) {
	const resend = "earlier messages stay as they are; `binrelay snapshot` sends the rows afresh"
	log := l.log.With("table", name.String(), "topic", strings.Join(l.pins.TopicsOf(name), ", "))
	if now.Filter != earlier.Filter {
		log.Warn("a table's filter has changed, so its topic no longer matches the condition", "remedy", treat.Realign)
	}
	if now.Hides != earlier.Hides {
		log.Warn("a table's hidden columns have changed", "remedy", resend)
	}
	if now.KeyID != earlier.KeyID && now.KeyID != "" && earlier.KeyID != "" {
		log.Warn("hashing.key has changed, so equal values no longer have the hashes that they had", "remedy", resend)
	}
}
