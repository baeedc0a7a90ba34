package audit

import (
	"context"
	"strings"
)

// neighbours is what the cluster's other pipelines claim.
type neighbours struct {
	// owners names, by topic, a pipeline that has it in its catalog.
	owners map[string]string
	// doubt says why a catalog could not be read, if one could not.
	doubt string
}

func (a *Auditor) readNeighbours(ctx context.Context, topics []string) neighbours {
	n := neighbours{owners: map[string]string{}}
	others, err := a.store.Neighbours(ctx, topics, string(storedNotes))
	if err != nil {
		n.doubt, _, _ = strings.Cut(err.Error(), "\n") // one reason is enough
	}
	for name, other := range others {
		for _, pin := range other.Pins {
			n.owners[pin.Topic] = name
		}
		notes, err := storedNotes.All(other.Entries)
		if err != nil {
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
