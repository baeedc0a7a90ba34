package checkpoint

import (
	"context"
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
	for scan.Next(ctx) {
		if key := strings.TrimPrefix(scan.Val(), entryPrefix); scan.Next(ctx) {
			entries[key] = []byte(scan.Val())
		}
	}
	return entries, s.explain(scan.Err())
}
