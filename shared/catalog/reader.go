package catalog

import (
	"bytes"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"binrelay/shared/change"
	"binrelay/shared/fault"
)

// readerLife is far below the day for which Kafka keeps a removal. A reader that
// has paused for longer begins again, since it could miss one.
const readerLife = time.Hour

// Reader keeps up with a catalog, and reads each record only once. After an error the
// next call goes on where this one stopped. It is not safe for concurrent use.
type Reader struct {
	Store Store
	// Sections, if set, names the only sections that are kept.
	Sections []string
	// Observe, if set, is told of each change to an entry that the topic still shows, maybe more than once.
	Observe func(key string, before, after []byte)

	topicID string
	readAt  time.Time
	next    int64
	plain   change.Entries
	links   map[string]storedLink
	started bool
	// entries is the last result, which is of the chain that ends in last. It is nil once it is outdated.
	entries change.Entries
	last    string
}

type storedLink struct {
	link
	offset int64
	// err matters only if a mark leads to the link.
	err error
}

// Read returns the catalog of a mark that was current during the call, and whether
// it may differ from the last result. The next call may change the entries.
func (r *Reader) Read(ctx context.Context, reach Reach) (entries change.Entries, changed bool, err error) {
	if err := r.advance(ctx, reach); err != nil {
		return nil, false, err
	}
	if len(r.links) == 0 {
		return r.usePlain()
	}
	for tried := ""; ; {
		mark, err := r.Store.LastMark(ctx, Settled)
		if err == nil {
			err = r.advance(ctx, Whole) // what a mark names was written before it
		}
		switch {
		case err != nil:
			return nil, false, err
		case mark.ID == "" && r.started:
			// The marks are lost, and no position goes with this. It still tells whose the topics are.
			return r.fold(slices.SortedFunc(maps.Values(r.links), func(a, b storedLink) int { return int(a.offset - b.offset) })), true, nil
		case mark.Chain.Last == "" || mark.CatalogID != r.topicID:
			return r.usePlain()
		case r.entries != nil && r.last == mark.Chain.Last:
			return r.entries, false, nil
		}
		chain, err := r.chainTo(mark.Chain.Last)
		if err == nil {
			r.entries, r.last = r.fold(chain), mark.Chain.Last
			return r.entries, true, nil
		} else if tried == mark.ID {
			return nil, false, err
		}
		tried = mark.ID // a newer mark may have begun another chain, and this one been removed
	}
}

// Removals returns the changes that remove every record read so far. Once a new chain's
// mark is stored, no mark that could name one of them can be valid any more.
func (r *Reader) Removals() change.Entries {
	removals := make(change.Entries, len(r.plain)+len(r.links))
	for key := range r.plain {
		removals[key] = nil
	}
	for id := range r.links {
		removals[linkPrefix+id] = nil
	}
	if r.started {
		removals[startedKey] = nil
	}
	return removals
}

func (r *Reader) usePlain() (entries change.Entries, changed bool, _ error) {
	changed = r.entries == nil || r.last != ""
	r.entries, r.last = r.plain, ""
	return r.plain, changed, nil
}

func (r *Reader) advance(ctx context.Context, reach Reach) error {
	log, end, err := r.Store.open(ctx, r.Store.entries, reach)
	if err != nil {
		return err
	}
	if id := log.Topic.ID.String(); id != r.topicID || time.Since(r.readAt) > readerLife {
		*r = Reader{Store: r.Store, Sections: r.Sections, Observe: r.Observe, topicID: id, plain: change.Entries{}, links: map[string]storedLink{}}
	}
	r.readAt = time.Now()
	if err := log.Read(ctx, r.next, end, r.take); err != nil {
		return err
	}
	r.next = max(r.next, end)
	return nil
}

func (r *Reader) take(record *kgo.Record) {
	r.next = record.Offset + 1
	key := string(record.Key)
	switch id, isLink := strings.CutPrefix(key, linkPrefix); {
	case key == startedKey:
		r.started = record.Value != nil
	case isLink && record.Value == nil:
		delete(r.links, id)
	case isLink:
		l, err := Unseal[link](record.Value)
		maps.DeleteFunc(l.Changes, func(key string, _ []byte) bool { return !r.keeps(key) })
		r.links[id] = storedLink{l, record.Offset, err}
	case r.keeps(key):
		// A copy, or one entry would hold on to all that was fetched with it.
		r.apply(r.plain, key, bytes.Clone(record.Value))
		r.entries = nil
	}
}

func (r *Reader) keeps(key string) bool { return r.Sections == nil || inSections(key, r.Sections) }

func inSections(key string, sections []string) bool {
	section, _, _ := strings.Cut(key, "/")
	return slices.Contains(sections, section)
}

func (r *Reader) apply(entries change.Entries, key string, value []byte) {
	if r.Observe != nil {
		r.Observe(key, entries[key], value)
	}
	if value == nil {
		delete(entries, key)
	} else {
		entries[key] = value
	}
}

// chainTo returns the links up to the last, oldest first.
func (r *Reader) chainTo(last string) ([]storedLink, error) {
	var chain []storedLink
	for id := last; id != ""; {
		l, found := r.links[id]
		if !found || len(chain) == len(r.links) {
			return nil, fault.Permanentf("topic %s has lost the record %s of the catalog; "+
				"delete the topic, and the relay restores it from the checkpoint in Redis", r.Store.entries, linkPrefix+id)
		} else if l.err != nil {
			return nil, fault.Permanentf("the record at offset %d of topic %s: %w", l.offset, r.Store.entries, l.err)
		}
		chain, id = append(chain, l), l.Previous
	}
	slices.Reverse(chain)
	return chain, nil
}

func (r *Reader) fold(chain []storedLink) change.Entries {
	r.entries = nil
	entries := change.Entries{}
	for _, l := range chain {
		for key, value := range l.Changes {
			r.apply(entries, key, value)
		}
	}
	return entries
}
