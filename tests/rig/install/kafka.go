package install

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"
)

// ErrUnknownKafka means that no jars are pinned for the version asked for.
var ErrUnknownKafka = errors.New("no such Kafka is pinned")

// Kafka returns a java whose class path holds Apache Kafka. The version may be
// cut short: 3 and 3.9 both mean 3.9.1.
func Kafka(ctx context.Context, version string) (Program, error) {
	names, err := fs.Glob(locks, "locks/kafka-"+version+"*txt")
	if err != nil || len(names) == 0 {
		return Program{}, fmt.Errorf("%w: %q is not among tests/rig/install/locks", ErrUnknownKafka, version)
	}
	return Jars(ctx, strings.TrimSuffix(path.Base(names[len(names)-1]), ".txt"))
}
