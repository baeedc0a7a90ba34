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

// A process writes its heartbeat this often, and counts as gone this long after the last one.
const heartbeatEvery, heartbeatLife = 2 * time.Second, 6 * time.Second

// Process is what a process reports in its heartbeat. Its JSON form is stored in Redis.
type Process struct {
	// Name is the host name and the process id.
	Name    string       `json:"name"`
	Listen  string       `json:"listen"`
	Version string       `json:"version"`
	State   leader.State `json:"state"`
	Since   time.Time    `json:"since"`
	Error   string       `json:"error,omitempty"`
	// Term is the last term in which the process led.
	Term uint64  `json:"term,omitempty"`
	Rate float64 `json:"rate"`
	// Rules is a digest of the settings tables and topics. It differs in a process that missed a reload.
	Rules string `json:"rules"`
	// ReloadError says why the last reload was refused.
	ReloadError string `json:"reload_error,omitempty"`
}

// registry lists a pipeline's live processes in Redis. Each has a key that expires by
// Redis's clock, and a set has their ids. Only reports read it; the election does not.
type registry struct {
	client   redis.UniversalClient
	pipeline string
}

func (r registry) key(name string) string { return lease.Key(r.pipeline, name) }

// write stores a heartbeat, and the fault if there is one.
func (r registry) write(ctx context.Context, id string, process Process, fault *Fault) error {
	_, err := r.client.Pipelined(ctx, func(pipe redis.Pipeliner) error {
		if fault != nil {
			pipe.Set(ctx, r.key("fault"), catalog.Seal(fault), 0)
		}
		pipe.Set(ctx, r.key("process:"+id), catalog.Seal(process), heartbeatLife)
		pipe.SAdd(ctx, r.key("processes"), id)
		return nil
	})
	return err
}

func (r registry) remove(ctx context.Context, id string) error {
	return errors.Join(r.client.Del(ctx, r.key("process:"+id)).Err(), r.client.SRem(ctx, r.key("processes"), id).Err())
}

// registered is the content of the registry, and whether some process has the lease.
type registered struct {
	processes []Process
	// crashed are the ids of processes whose heartbeat has expired.
	crashed []string
	fault   *Fault
	leased  bool
}

func (r registry) read(ctx context.Context) (registered, error) {
	ids, err := r.client.SMembers(ctx, r.key("processes")).Result()
	if err != nil {
		return registered{}, lease.Explain(r.client, err)
	}
	keys := []string{r.key("lease"), r.key("fault")}
	for _, id := range ids {
		keys = append(keys, r.key("process:"+id))
	}
	values, err := r.client.MGet(ctx, keys...).Result()
	if err != nil {
		return registered{}, lease.Explain(r.client, err)
	}
	found := registered{leased: values[0] != nil, fault: unseal[Fault](values[1])}
	for i, value := range values[2:] {
		if process := unseal[Process](value); process != nil {
			found.processes = append(found.processes, *process)
		} else {
			found.crashed = append(found.crashed, ids[i])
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
