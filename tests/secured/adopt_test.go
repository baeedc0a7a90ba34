package secured_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"binrelay/tests/rig"
)

// newNameWithoutRead gives a dispatcher a new name, and only the documented ACLs, which do not let it read its old topics.
func (s servers) newNameWithoutRead(t *testing.T) {
	old := s.newDispatcher(t)
	old.delivers()

	next := s.newDispatcher(t)
	next.Configure(fmt.Sprintf("topics: {prefix: %s}", old.Prefix))
	next.names = strings.NewReplacer("<name>", next.Name, "<prefix>", old.Prefix,
		"<dispatch.topic>", next.Name+"-central", "<messages.dead_letter_topic>", next.Name+"-dead")
	next.loginWith(documentedACLs(t, next.names, dispatching...))
	process := next.Start("dispatch")
	rig.WaitFor(t, "the row again", func() bool { return len(old.Records()) == 2 })

	var numbers [2]uint64
	for i, record := range old.Records() {
		numbers[i], _ = strconv.ParseUint(record.Headers["binrelay.seq"], 10, 64)
	}
	if numbers[1] <= numbers[0] {
		t.Errorf("one key has the sequence numbers %v", numbers)
	}
	process.AwaitLog("lacks Read on the topics that begin with _binrelay.", 1)
}
