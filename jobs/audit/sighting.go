package audit

import (
	"context"
	"errors"
	"time"

	"github.com/redis/go-redis/v9"

	"binrelay/shared/catalog"
	"binrelay/shared/lease"
)

// sighting remembers a topic's last write for when retention has deleted it.
// Sightings are kept in Redis, since an audit that only reports must not change
// the catalog. Losing them makes topics look younger, never older.
type sighting struct {
	TopicID string `json:"topic_id"`
	Written int64  `json:"written"`
	// LastWrite is the time of the last write, or a later one if the logs could not tell.
	LastWrite time.Time `json:"last_write"`
}

// describes reports whether nothing was written to the topic since the sighting.
func (s sighting) describes(t topic) bool {
	return t.measured() && s.TopicID == t.id() && s.Written == t.written()
}

func (t topic) sight(earlier sighting, now time.Time) sighting {
	if earlier.describes(t) || !t.measured() {
		return earlier
	}
	var last time.Time
	for _, log := range t.logs {
		if log.end > 0 && log.newest.IsZero() {
			last = now // the partition is emptied, and may have had the last write
		} else if log.newest.After(last) {
			last = log.newest
		}
	}
	// A message may carry an older time than that of its writing, as a copy does.
	backdated := earlier.TopicID == t.id() && !last.After(earlier.LastWrite)
	if last.IsZero() || last.After(now) || backdated {
		last = now
	}
	return sighting{t.id(), t.written(), last.UTC()}
}

func (a *Auditor) sightingsKey() string { return lease.Key(a.pipeline.Name, "sightings") }

func (a *Auditor) loadSightings(ctx context.Context) (map[string]sighting, error) {
	sealed, err := a.redis.Get(ctx, a.sightingsKey()).Bytes()
	if err != nil && !errors.Is(err, redis.Nil) {
		return nil, lease.Explain(a.redis, err)
	}
	sightings, _ := catalog.Unseal[map[string]sighting](sealed) // unreadable is as good as lost
	return sightings, nil
}

func (a *Auditor) saveSightings(ctx context.Context, s *scene) error {
	sightings := map[string]sighting{}
	for name, t := range s.topics {
		if t.sighting.TopicID == t.id() {
			sightings[name] = t.sighting
		}
	}
	return lease.Explain(a.redis, a.redis.Set(ctx, a.sightingsKey(), catalog.Seal(sightings), 0).Err())
}
