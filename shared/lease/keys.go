package lease

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
)

// Keys lists, in order, all that Redis has of a pipeline: its own keys, and those of its parts, such as NAME/audit.
// No pipeline's name has a slash, a brace or a wildcard, so no other pipeline's key is among them.
func Keys(ctx context.Context, client redis.UniversalClient, pipeline string) ([]string, error) {
	const keysAtOnce, pageWait = 1000, 10 * time.Second
	var mu sync.Mutex
	keys := []string{}
	scan := func(ctx context.Context, server redis.Cmdable) error {
		for _, pattern := range []string{Key(pipeline, "*"), Key(pipeline+"/*", "*")} {
			for cursor, more := uint64(0), true; more; more = cursor != 0 {
				asking, cancel := context.WithTimeout(ctx, pageWait)
				page, next, err := server.Scan(asking, cursor, pattern, keysAtOnce).Result()
				cancel()
				if err != nil {
					return err
				}
				mu.Lock()
				keys, cursor = append(keys, page...), next
				mu.Unlock()
			}
		}
		return nil
	}
	var err error
	if cluster, is := client.(*redis.ClusterClient); is {
		err = cluster.ForEachMaster(ctx, func(ctx context.Context, master *redis.Client) error { return scan(ctx, master) })
	} else {
		err = scan(ctx, client)
	}
	slices.Sort(keys)
	return slices.Compact(keys), Explain(client, err)
}
