package checkpoint

import (
	"context"
	"slices"
	"strings"

	"binrelay/shared/change"
)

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
