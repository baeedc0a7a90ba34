package catalog

import (
	"crypto/rand"
	"iter"

	"github.com/twmb/franz-go/pkg/kgo"

	"binrelay/shared/change"
)

// Without transactions any write of a stale leader can arrive late, so no entry is
// overwritten. The catalog is a chain of links instead. Each holds some changes, is
// written once under a key of its own, and names the link before it. A mark names the
// last link, so it brings its own catalog, and a link that no mark leads to is ignored.

// The keys lie among the pins, so that the first release refuses them where it would see no pins at all.
const (
	linkPrefix = string(Pins) + "/#"
	// startedKey says that a mark was once stored, so that the loss of the marks shows.
	startedKey = linkPrefix + "started"
)

const (
	// pieceBytes keeps a link, once in base64, within a broker's default max.message.bytes.
	pieceBytes = 512 << 10
	// A chain is begun anew when what was added outweighs its beginning, and leastGrowth too.
	// Each link counts as linkBytes more than its entries.
	leastGrowth, linkBytes = 256 << 10, 256
)

// Chain names a catalog that is stored as links. Its JSON form is stored.
type Chain struct {
	// Last is the id of the last link. It is empty where the catalog is stored as plain entries.
	Last string `json:"last"`
	// Base is the size of the links that the chain began with, and Added that of the later ones.
	Base  int `json:"base"`
	Added int `json:"added"`
}

// link is some changes to the catalog. Its JSON form is stored.
type link struct {
	Previous string         `json:"previous,omitempty"`
	Changes  change.Entries `json:"changes"`
}

// Outgrown says that a new chain would take much less room.
func (c Chain) Outgrown() bool { return c.Added > max(c.Base, leastGrowth) }

// Extend writes the changes as links, one at a time, and returns the longer chain. A zero
// chain is begun with them. Nothing changes for a reader until a mark names the result.
func (s Store) Extend(chain Chain, changes change.Entries, write func(*kgo.Record) error) (Chain, error) {
	size := &chain.Added
	if chain.Last == "" {
		size = &chain.Base
	}
	for piece := range Pieces(changes) {
		id := rand.Text()
		record := &kgo.Record{Topic: s.entries, Key: []byte(linkPrefix + id), Value: sealAs(secondVersion, link{chain.Last, piece})}
		if err := write(record); err != nil {
			return Chain{}, err
		}
		chain.Last = id
		*size += linkBytes + len(record.Value)
	}
	return chain, nil
}

// StartedRecord is to be written once a mark with a chain is stored.
func (s Store) StartedRecord() *kgo.Record {
	return &kgo.Record{Topic: s.entries, Key: []byte(startedKey), Value: sealAs(secondVersion, true)}
}

// Pieces divides entries into at least one group, so that a large catalog is never encoded or sent at once.
func Pieces(entries change.Entries) iter.Seq[change.Entries] {
	const framing = 8
	return func(yield func(change.Entries) bool) {
		piece, size := change.Entries{}, 0
		for key, value := range entries {
			entryBytes := framing + len(key) + len(value)
			if size > 0 && size+entryBytes > pieceBytes {
				if !yield(piece) {
					return
				}
				piece, size = change.Entries{}, 0
			}
			piece[key] = value
			size += entryBytes
		}
		yield(piece)
	}
}
