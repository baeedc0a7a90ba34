// Package checkpoint keeps in Redis what a leader resumes from. Redis may lose
// it or hold an old one: it counts only if it belongs to Kafka's current mark.
// For a queue that cannot keep the state, the checkpoint is the state of record.
package checkpoint

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/shared/fault"
	"binrelay/shared/lease"
)

// The fields of the Redis hash.
const (
	markField     = "mark"
	progressField = "progress"
	entryPrefix   = "entry:"
)

const requestTimeout = 10 * time.Second

// Progress is how far a pipeline has come. Its JSON form is stored.
type Progress struct {
	Mark change.Mark `json:"mark"`
	// Position is the mark's own, or one that is later by uncaptured traffic alone.
	Position json.RawMessage `json:"position"`
}

func (p Progress) seal() []byte {
	if p.Mark.Numbering != "" || p.Mark.Paused() {
		return catalog.SealRecord(p)
	}
	return catalog.Seal(p)
}

// Checkpoint is progress, and the whole catalog as of its mark.
type Checkpoint struct {
	Progress
	Entries change.Entries
}

// Store reaches one pipeline's checkpoint.
type Store struct {
	client redis.UniversalClient
	key    string
}

// NewStore makes no request.
func NewStore(client redis.UniversalClient, pipeline string) Store {
	return Store{client, lease.Key(pipeline, "checkpoint")}
}

// ErrDamaged says that Redis holds something that is no checkpoint.
var ErrDamaged = errors.New("the checkpoint is damaged")

// Progress returns the checkpoint without its catalog. It is zero if there is none.
func (s Store) Progress(ctx context.Context) (Progress, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	sealed, err := s.client.HGet(ctx, s.key, progressField).Result()
	if err != nil && !errors.Is(err, redis.Nil) {
		return Progress{}, s.explain(err)
	}
	return s.decode(sealed)
}

// Load returns the whole checkpoint. It is zero if there is none.
func (s Store) Load(ctx context.Context) (Checkpoint, error) {
	var sealed string
	entries := change.Entries{}
	take := func(field, value string) {
		if key, isEntry := strings.CutPrefix(field, entryPrefix); isEntry {
			entries[key] = []byte(value)
		} else if field == progressField {
			sealed = value
		}
	}
	steady, err := s.readInPages(ctx, take)
	if err == nil && !steady {
		sealed = ""
		clear(entries)
		err = s.readAtOnce(ctx, take)
	}
	if err != nil {
		return Checkpoint{}, s.explain(err)
	}
	progress, err := s.decode(sealed)
	if err != nil {
		return Checkpoint{}, err
	}
	return Checkpoint{progress, entries}, nil
}

// readInPages gives each page its own time limit, so that a catalog of any size can
// be loaded. The fields are of one mark only if no leader has saved another meanwhile.
func (s Store) readInPages(ctx context.Context, take func(field, value string)) (steady bool, err error) {
	const pageFields = 500
	before, err := s.markID(ctx)
	for cursor, more := uint64(0), true; more && err == nil; more = cursor != 0 {
		var page []string
		asking, cancel := context.WithTimeout(ctx, requestTimeout)
		page, cursor, err = s.client.HScan(asking, s.key, cursor, "", pageFields).Result()
		cancel()
		for i := 0; i+1 < len(page); i += 2 {
			take(page[i], page[i+1])
		}
	}
	if err != nil {
		return false, err
	}
	after, err := s.markID(ctx)
	return before == after, err
}

func (s Store) markID(ctx context.Context) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	id, err := s.client.HGet(ctx, s.key, markField).Result()
	if errors.Is(err, redis.Nil) {
		return "", nil
	}
	return id, err
}

func (s Store) readAtOnce(ctx context.Context, take func(field, value string)) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	fields, err := s.client.HGetAll(ctx, s.key).Result()
	for field, value := range fields {
		take(field, value)
	}
	return err
}

func (s Store) decode(sealed string) (Progress, error) {
	if sealed == "" {
		return Progress{}, nil
	}
	progress, err := catalog.Unseal[Progress]([]byte(sealed))
	if err != nil && !fault.IsPermanent(err) {
		err = fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	if err != nil {
		return Progress{}, fmt.Errorf("key %s in Redis: %w", s.key, err)
	}
	return progress, nil
}

func (s Store) explain(err error) error {
	if redis.HasErrorPrefix(err, "WRONGTYPE") {
		return fault.Permanentf("Redis key %s is not binrelay's; delete it, or choose another name", s.key)
	}
	return lease.Explain(s.client, err)
}

// Section returns one section of the checkpoint's catalog. Its entries need not be of one moment.
func (s Store) Section(ctx context.Context, section string) (change.Entries, error) {
	const fieldsAtOnce = 1000
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	entries := change.Entries{}
	scan := s.client.HScan(ctx, s.key, 0, entryPrefix+section+"/*", fieldsAtOnce).Iterator()
	// Fields and values come in turn. An error may leave the last field alone.
	for pair := range slices.Chunk(slices.Collect(scan.Vals(ctx)), 2) {
		if len(pair) == 2 {
			entries[strings.TrimPrefix(pair[0], entryPrefix)] = []byte(pair[1])
		}
	}
	return entries, s.explain(scan.Err())
}
