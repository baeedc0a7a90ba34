// Package transforms is the list of transforms. A new transform is a package under
// shared/transform/internal that implements transform.Transform, and one line of All.
package transforms

import (
	"binrelay/shared/change"
	"binrelay/shared/config"
	"binrelay/shared/transform"
)

// Maker makes one kind of transform, or returns nil if the settings do not ask for it.
// It may read the stored catalog, but must neither change nor keep the map.
type Maker func(settings config.Pipeline, stored change.Entries) (transform.Transform, error)

// All lists the transforms in the order in which they apply.
var All = []Maker{}

// Open makes the transforms that the settings ask for. Everything that sends rows, or
// compares them with what was sent, calls it: each term of a leader, verify, and checkpoint skip.
func Open(settings config.Pipeline, stored change.Entries) (transform.Chain, error) {
	var chain transform.Chain
	for _, maker := range All {
		made, err := maker(settings, stored)
		if err != nil {
			return nil, err
		}
		if made != nil {
			chain = append(chain, made)
		}
	}
	return chain, nil
}
