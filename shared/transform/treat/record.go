package treat

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/shared/rules"
)

// Records is the section of the catalog that says how each table's rows were last transformed.
const Records catalog.Section[Record] = "transform"

// Record lets a leader notice that the settings have changed. It has digests in place of the
// conditions, whose values may be secret. Its JSON form is stored.
type Record struct {
	// Filter and Hides are digests of the conditions, and of what is done to the columns.
	Filter string `json:"filter,omitempty"`
	Hides  string `json:"hides,omitempty"`
	// Hashed names the hashed columns, and HashesKey says that one is part of the table's key.
	Hashed    []string `json:"hashed,omitempty"`
	HashesKey bool     `json:"hashes_key,omitempty"`
	// KeyID stands for hashing.key, if any column is hashed.
	KeyID string `json:"key_id,omitempty"`
	// Refiltered is when the filter last changed after the table had got its topic.
	Refiltered time.Time `json:"refiltered,omitzero"`
	// Renamed says that the table has sent no row since it got its name, and that the record is from before.
	Renamed bool `json:"renamed,omitempty"`
}

// Realign says how to bring a topic in line with a changed filter.
const Realign = "`binrelay snapshot` sends the rows that it now admits; to be rid of those that it now excludes, stop the relay, delete the topic, start the relay and take the snapshot (of every table on that topic, and never for an outbox, whose events no snapshot restores)"

// Record describes the plan, which may be nil. key names the columns of the table's key.
func (p *Plan) Record(key []string, keyID string) (r Record) {
	if p == nil {
		return r
	}
	var hides []string
	for _, entry := range p.Entries {
		for _, use := range entry.Uses() {
			if use.Action == rules.Filter {
				continue
			}
			name := use.Column
			if i := p.find(p.read, name); i >= 0 {
				name = p.namesOf(p.read.Columns[i].Name)[0]
			}
			hides = append(hides, fmt.Sprintf("%q %s %q %d", strings.ToLower(name), use.Action, use.Text, use.Count))
		}
	}
	for _, hidden := range p.Hidden {
		if name := p.read.Columns[hidden.Index].Name; hidden.Action == rules.Hash {
			r.Hashed, r.KeyID, r.HashesKey = append(r.Hashed, name), keyID, r.HashesKey || containsFold(key, name)
		}
	}
	r.Filter, r.Hides = Digest(p.canonical), Digest(hides)
	return r
}

// MovesKeys reports whether rows have other keys under the plan, which may be nil, than under an earlier record.
func (p *Plan) MovesKeys(earlier Record, key []string, keyID string) bool {
	now := p.Record(key, keyID)
	if !now.HashesKey {
		return earlier.HashesKey
	}
	return now.KeyID != earlier.KeyID || slices.ContainsFunc(key, func(column string) bool {
		was := slices.ContainsFunc(p.namesOf(column), func(name string) bool { return containsFold(earlier.Hashed, name) })
		return was != containsFold(now.Hashed, column)
	})
}

// Digest is a short name for a set of texts. It is empty if the set is.
func Digest(texts []string) string {
	if len(texts) == 0 {
		return ""
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", slices.Compact(slices.Sorted(slices.Values(texts)))))
	return fmt.Sprintf("%x", sum[:6])
}

// Unaligned lists the tables whose filter has changed since their last finished snapshot was asked for.
func Unaligned(entries change.Entries) (tables []change.TableName, err error) {
	records, err := Records.All(entries)
	if err != nil {
		return nil, err
	}
	snapshots, err := catalog.Snapshots.All(entries)
	for name, record := range records {
		aligned := snapshots[name].Whole() && snapshots[name].Asked.After(record.Refiltered)
		if !record.Refiltered.IsZero() && !aligned {
			tables = append(tables, name)
		}
	}
	slices.SortFunc(tables, change.TableName.Compare)
	return tables, err
}
