package checkpoint

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"maps"
	"strconv"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"binrelay/shared/catalog"
	"binrelay/shared/change"
	"binrelay/shared/lease"
)

// save writes only for the lease's holder. With a base it applies changes, and only to the
// checkpoint of that mark. Without one it replaces everything, by the draft and the changes.
// The keys are the lease, the checkpoint and the draft. Alibaba Cloud's proxy refuses a script that puts one in a variable.
var save = redis.NewScript(`
	local token, base, drafted = ARGV[1], ARGV[2], tonumber(ARGV[3])
	if redis.call('GET', KEYS[1]) ~= token then return 'lost' end
	if base ~= '' then
		if redis.call('HGET', KEYS[2], 'mark') ~= base then return 'stale' end
	elseif drafted == 0 then
		redis.call('DEL', KEYS[2])
	elseif redis.call('HLEN', KEYS[3]) == drafted then
		redis.call('RENAME', KEYS[3], KEYS[2])
		redis.call('PERSIST', KEYS[2])
	else
		return 'stale'
	end
	for i = 4, #ARGV, 2 do
		if ARGV[i + 1] == '' then
			redis.call('HDEL', KEYS[2], ARGV[i])
		else
			redis.call('HSET', KEYS[2], ARGV[i], ARGV[i + 1])
		end
	end
	return 'saved'`)

// addToDraft gives a draft one more piece. A draft that nobody finishes expires.
var addToDraft = redis.NewScript(`
	for i = 1, #ARGV, 2 do redis.call('HSET', KEYS[1], ARGV[i], ARGV[i + 1]) end
	return redis.call('EXPIRE', KEYS[1], 60)`)

// TrySave makes the request that saves a checkpoint, and changes nothing, since its token is no lease's.
func (s Store) TrySave(ctx context.Context, leaseKey string) error {
	return save.Run(ctx, s.client, []string{leaseKey, s.key, s.key + ":draft"}, rand.Text(), "", 0).Err()
}

// requestBytes is the most entries that one request carries. More go by way of a draft.
const requestBytes = 1 << 20

var errStale = errors.New("the stored checkpoint belongs to another mark")

const retryPause = 250 * time.Millisecond

// Saver writes checkpoints in the background, so that Redis never delays a
// commit. Updates that arrive during a write are merged into the next.
type Saver struct {
	store Store
	held  *lease.Lease
	log   *slog.Logger

	// mu guards latest and unsaved.
	mu      sync.Mutex
	latest  Checkpoint
	unsaved change.Entries

	// base is the mark whose checkpoint Redis is believed to hold.
	base          string
	wake, stopped chan struct{}
	tenureEnded   <-chan struct{}
}

// StartSaver takes over the checkpoint's entries. If stored, Redis holds the
// checkpoint already. The caller must Stop the saver before it releases the lease.
func (s Store) StartSaver(tenure context.Context, held *lease.Lease, from Checkpoint, stored bool, log *slog.Logger) *Saver {
	saver := &Saver{
		store: s, held: held, log: log, latest: from, unsaved: change.Entries{},
		wake: make(chan struct{}, 1), stopped: make(chan struct{}), tenureEnded: tenure.Done(),
	}
	if stored {
		saver.base = from.Mark.ID
	}
	go saver.run(tenure)
	return saver
}

// Update queues new progress and the catalog changes that came with it. It does not wait.
func (s *Saver) Update(progress Progress, changes change.Entries) {
	s.note(progress, changes)
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

func (s *Saver) note(progress Progress, changes change.Entries) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.latest.Progress = progress
	s.latest.Entries.Apply(changes)
	maps.Copy(s.unsaved, changes)
}

// Save is Update for a checkpoint that is the state of record: it returns once Redis has
// it, and after an error leaves the saver as it was. A saver must be given only one of the two.
func (s *Saver) Save(ctx context.Context, progress Progress, changes change.Entries) error {
	before, undo := s.latest.Progress, change.Entries{}
	for key := range changes {
		undo[key] = s.latest.Entries[key]
	}
	s.note(progress, changes)
	err := s.flush(ctx)
	if err != nil {
		s.note(before, undo)
	}
	return err
}

// Latest returns what a stopped saver was last given by a Save that succeeded.
func (s *Saver) Latest() Checkpoint {
	return Checkpoint{s.latest.Progress, maps.Clone(s.latest.Entries)}
}

// Stop gives the last update one more try, for as long as the lease lasts. It
// then leaves a write to a silent Redis to time out, since go-redis cannot cancel
// one. Should it still arrive, the script refuses it.
func (s *Saver) Stop() {
	close(s.wake)
	select {
	case <-s.stopped:
	case <-s.tenureEnded:
	}
}

// Wait returns once a stopped saver's last write has ended. Close the Redis client to end it at once.
func (s *Saver) Wait() { <-s.stopped }

func (s *Saver) run(tenure context.Context) {
	defer close(s.stopped)
	var retry <-chan time.Time
	for {
		select {
		case _, open := <-s.wake:
			if !open {
				return
			}
		case <-retry:
		}
		err := s.flush(tenure)
		if err != nil && retry == nil && tenure.Err() == nil {
			s.log.Warn("cannot save the checkpoint; a takeover would rebuild it from Kafka", "error", err)
		}
		retry = nil
		if err != nil {
			retry = time.After(retryPause)
		}
	}
}

// flush writes the changes, or else the whole checkpoint if Redis no longer has their base.
func (s *Saver) flush(ctx context.Context) error {
	err := s.write(ctx)
	if errors.Is(err, errStale) {
		return s.write(ctx)
	}
	return err
}

func (s *Saver) write(ctx context.Context) error {
	progress, base, entries := s.takeUnsaved()
	// Until Redis confirms, nothing is known of what it holds.
	s.base = ""
	draft, drafted := s.store.key+":draft", 0
	if isLarge(entries) {
		draft += ":" + rand.Text() // so that a late piece of an earlier try cannot reach it
		if err := s.writeDraft(ctx, draft, entries); err != nil {
			return err
		}
		drafted, entries = len(entries), nil
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	arguments := []string{s.held.Token, base, strconv.Itoa(drafted), markField, progress.Mark.ID, progressField, string(progress.seal())}
	switch outcome, err := save.Run(ctx, s.store.client, []string{s.held.Key, s.store.key, draft}, appendFields(arguments, entries)).Text(); {
	case err != nil:
		return s.store.explain(err)
	case outcome == "lost":
		return lease.ErrLost
	case outcome == "stale":
		return errStale
	}
	s.base = progress.Mark.ID
	return nil
}

// writeDraft gives each piece its own time limit, so that a catalog of any size can be saved.
func (s *Saver) writeDraft(tenure context.Context, draft string, entries change.Entries) error {
	for piece := range catalog.Pieces(entries) {
		ctx, cancel := context.WithTimeout(tenure, requestTimeout)
		err := addToDraft.Run(ctx, s.store.client, []string{draft}, appendFields(nil, piece)).Err()
		cancel()
		if err != nil {
			return s.store.explain(err)
		}
	}
	return nil
}

// takeUnsaved returns the changes since the base, or without a base all entries.
func (s *Saver) takeUnsaved() (progress Progress, base string, entries change.Entries) {
	s.mu.Lock()
	defer s.mu.Unlock()
	base, entries = s.base, s.unsaved
	if base == "" || isLarge(entries) {
		base, entries = "", maps.Clone(s.latest.Entries)
	}
	s.unsaved = change.Entries{}
	return s.latest.Progress, base, entries
}

func isLarge(entries change.Entries) bool {
	size := 0
	for key, value := range entries {
		size += len(key) + len(value)
	}
	return size > requestBytes
}

func appendFields(arguments []string, entries change.Entries) []string {
	for key, value := range entries {
		arguments = append(arguments, entryPrefix+key, string(value))
	}
	return arguments
}
