// Package transforms is the list of transforms. A new transform is a package under
// shared/transform/internal that implements transform.Transform, and one line of All.
package transforms

import (
	"log/slog"

	"binrelay/shared/change"
	"binrelay/shared/config"
	"binrelay/shared/transform"
	"binrelay/shared/transform/internal/hide"
)

// Maker makes one kind of transform, or returns nil if the settings do not ask for it.
type Maker func(transform.Setup) (transform.Transform, error)

// All lists the transforms in the order in which they apply.
var All = []Maker{hide.New}

// Open makes the transforms that the settings ask for, for those that only rehearse or
// compare what a leader sends: verify, doctor and checkpoint skip. They log nothing.
func Open(settings config.Pipeline, stored change.Entries) (transform.Chain, error) {
	return OpenLogging(settings, stored, slog.New(slog.DiscardHandler))
}

// OpenLogging is Open for a leader's term.
func OpenLogging(settings config.Pipeline, stored change.Entries, log *slog.Logger) (transform.Chain, error) {
	var chain transform.Chain
	for _, maker := range All {
		made, err := maker(transform.Setup{Pipeline: settings, Stored: stored, Log: log})
		if err != nil {
			return nil, err
		}
		if made != nil {
			chain = append(chain, made)
		}
	}
	return chain, nil
}
