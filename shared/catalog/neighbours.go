package catalog

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"

	"golang.org/x/sync/errgroup"

	"binrelay/shared/change"
	"binrelay/shared/kafka"
	"binrelay/shared/rules"
)

// Neighbour is another pipeline in the same cluster, running or not.
type Neighbour struct {
	// Pins leaves out those that are retired, or have no topic.
	Pins change.Pins
	// Entries holds the further sections of its catalog that were asked for.
	Entries change.Entries
}

// Neighbours reads the other pipelines' catalogs, given the names of all the cluster's
// topics, and returns the pipelines by name. With an error it still returns those that it
// could read. The error is permanent if a right is missing or a format is too new.
func (s Store) Neighbours(ctx context.Context, topics []string, sections ...string) (map[string]Neighbour, error) {
	const readsAtOnce = 8
	var names []string
	for _, topic := range topics {
		name, isState := strings.CutPrefix(topic, rules.StatePrefix)
		if name, isCatalog := strings.CutSuffix(name, ".catalog"); isState && isCatalog && topic != s.entries {
			names = append(names, name)
		}
	}
	read, faults := make([]Neighbour, len(names)), make([]error, len(names))
	var group errgroup.Group
	group.SetLimit(readsAtOnce)
	for i, name := range names {
		group.Go(func() error {
			store := NewStore(s.client, name)
			if read[i], faults[i] = store.asNeighbour(ctx, sections); faults[i] != nil {
				// A catalog that is being created or deleted reads well a moment later.
				read[i], faults[i] = store.asNeighbour(ctx, sections)
			}
			return nil
		})
	}
	_ = group.Wait() // faults has the errors
	neighbours := map[string]Neighbour{}
	for i, name := range names {
		if faults[i] != nil {
			faults[i] = fmt.Errorf("could not tell whether pipeline %s uses it: %w", name, faults[i])
		} else {
			neighbours[name] = read[i]
		}
	}
	hidden := kafka.CheckSeesTopics(ctx, s.client, rules.StatePrefix)
	if hidden != nil {
		hidden = fmt.Errorf("could not tell whether another pipeline uses it: %w", hidden)
	}
	return neighbours, errors.Join(errors.Join(faults...), hidden)
}

// asNeighbour keeps no definitions, which are most of a catalog.
func (s Store) asNeighbour(ctx context.Context, sections []string) (Neighbour, error) {
	entries, _, err := (&Reader{Store: s, Sections: append([]string{string(Pins)}, sections...)}).Read(ctx, Settled)
	if err != nil {
		return Neighbour{}, err
	}
	return NeighbourOf(entries, sections)
}

// NeighbourOf takes another pipeline's pins from its entries, and keeps only the given sections of them.
func NeighbourOf(entries change.Entries, sections []string) (n Neighbour, err error) {
	n.Entries = entries
	n.Pins, err = Pins.All(entries)
	maps.DeleteFunc(entries, func(key string, _ []byte) bool { return !inSections(key, sections) })
	maps.DeleteFunc(n.Pins, func(_ change.TableName, pin change.Pin) bool { return pin.Retired || pin.Routing != nil })
	return n, err
}
