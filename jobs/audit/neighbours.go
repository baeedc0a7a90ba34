package audit

import (
	"cmp"
	"context"
	"path"
	"strings"

	"binrelay/shared/catalog"
)

// neighbours is what the cluster's other pipelines claim.
type neighbours struct {
	// owners names, by topic, a pipeline that has it in its catalog.
	owners map[string]string
	// dispatchers names, by topic, a pipeline whose dispatch.topic it is. Those read without a group.
	dispatchers map[string]string
	// doubt says why a catalog could not be read, if one could not.
	doubt string
}

func (a *Auditor) readNeighbours(ctx context.Context, topics []string) neighbours {
	n := neighbours{owners: map[string]string{}, dispatchers: map[string]string{}}
	others, err := a.store.Neighbours(ctx, topics, string(storedNotes))
	if err != nil {
		n.doubt, _, _ = strings.Cut(err.Error(), "\n") // one reason is enough
	}
	for name, other := range others {
		for _, pin := range other.Pins {
			n.owners[pin.Topic] = name
		}
		mark, markErr := catalog.NewStore(a.client, name).LastMark(ctx, catalog.Settled)
		if source, dispatches := strings.CutPrefix(mark.Source, "kafka:"); dispatches {
			n.dispatchers[path.Base(source)] = name
		}
		notes, notesErr := storedNotes.All(other.Entries)
		if err := cmp.Or(markErr, notesErr); err != nil {
			n.doubt = "could not tell whether pipeline " + name + " uses it: " + err.Error()
		}
		for key, note := range notes {
			if note.Retired.IsZero() {
				n.owners[key.Database] = name
			}
		}
	}
	return n
}
