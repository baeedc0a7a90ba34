package status

import (
	"context"
	"errors"
	"time"

	"github.com/redis/go-redis/v9"

	"binrelay/shared/catalog"
	"binrelay/shared/leader"
	"binrelay/shared/lease"
)

// A process signs the roster this often, and is struck off after this long.
const signEvery, signatureLife = 2 * time.Second, 6 * time.Second

// Process is what a process says of itself. Its JSON form is stored in Redis.
type Process struct {
	// Name is its host and its process id.
	Name    string       `json:"name"`
	Listen  string       `json:"listen"`
	Version string       `json:"version"`
	State   leader.State `json:"state"`
	Since   time.Time    `json:"since"`
	Error   string       `json:"error,omitempty"`
	// Term is the last in which it led.
	Term uint64  `json:"term,omitempty"`
	Rate float64 `json:"rate"`
	// Rules is a digest of its tables and topics, which shows a process that missed a reload.
	Rules string `json:"rules"`
	// ReloadError says why its last reload was refused.
	ReloadError string `json:"reload_error,omitempty"`
}

// roster lists a pipeline's live processes in Redis: a key for each, which
// expires by Redis's clock, and a set of those keys. Nothing depends on it but reports.
type roster struct {
	client   redis.UniversalClient
	pipeline string
}

func (r roster) key(name string) string { return lease.Key(r.pipeline, name) }

// sign records the process, and the fault if there is one.
func (r roster) sign(ctx context.Context, id string, process Process, fault *Fault) error {
	_, err := r.client.Pipelined(ctx, func(pipe redis.Pipeliner) error {
		if fault != nil {
			pipe.Set(ctx, r.key("fault"), catalog.Seal(fault), 0)
		}
		pipe.Set(ctx, r.key("process:"+id), catalog.Seal(process), signatureLife)
		pipe.SAdd(ctx, r.key("processes"), id)
		return nil
	})
	return err
}

func (r roster) strike(ctx context.Context, id string) error {
	return errors.Join(r.client.Del(ctx, r.key("process:"+id)).Err(), r.client.SRem(ctx, r.key("processes"), id).Err())
}

// roll is the roster as it was read.
type roll struct {
	processes []Process
	// lapsed are the ids of processes that ended without a word.
	lapsed []string
	fault  *Fault
	leased bool
}

func (r roster) read(ctx context.Context) (roll, error) {
	ids, err := r.client.SMembers(ctx, r.key("processes")).Result()
	if err != nil {
		return roll{}, lease.Explain(r.client, err)
	}
	keys := []string{r.key("lease"), r.key("fault")}
	for _, id := range ids {
		keys = append(keys, r.key("process:"+id))
	}
	values, err := r.client.MGet(ctx, keys...).Result()
	if err != nil {
		return roll{}, lease.Explain(r.client, err)
	}
	found := roll{leased: values[0] != nil, fault: unseal[Fault](values[1])}
	for i, value := range values[2:] {
		if process := unseal[Process](value); process != nil {
			found.processes = append(found.processes, *process)
		} else {
			found.lapsed = append(found.lapsed, ids[i])
		}
	}
	return found, nil
}

// unseal returns nil for a reply that is missing or unreadable.
func unseal[T any](reply any) *T {
	sealed, _ := reply.(string)
	if value, err := catalog.Unseal[T]([]byte(sealed)); err == nil {
		return &value
	}
	return nil
}
