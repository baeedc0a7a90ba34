package simulation

import (
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"binrelay/shared/change"
	"binrelay/shared/queue"
	"binrelay/tests/assert"
)

// breach is a promise that a run has broken.
type breach struct {
	kind   breachKind
	detail string
}

type breachKind string

const (
	repeated   breachKind = "repeated"
	outOfOrder breachKind = "lost or reordered"
	wrong      breachKind = "wrong"
	deleted    breachKind = "deleted unread"
	stopped    breachKind = "stopped"
	stuck      breachKind = "no progress"
)

// leastGap is below the billion by which numbers rise when a leader on RocketMQ cannot keep them.
const leastGap = 900_000_000

// judge compares what a consumer reads with the binlog. It knows nothing of marks, terms or pins.
type judge struct {
	binlog binlog
	// dropsRepeats makes it the consumer that docs/rocketmq.md describes.
	dropsRepeats bool
	// previous has, by event, the row before it with the same key, or -1. shape has the table's last statement before it.
	previous, shape []int

	// mu guards the fields below.
	mu sync.Mutex
	// seqs has, by event, the numbers under which it was read.
	seqs [][]uint64
	// events is the inverse of seqs.
	events  map[uint64]int
	highest map[topicPartition]uint64
	// newsAt has, by topic id, when a change last arrived there for the first time.
	newsAt        map[string]time.Time
	owed, missing int
	// first is the first breach, since later ones may only follow from it.
	first *breach
}

type topicPartition struct {
	topicID   string
	partition int32
}

func newJudge(events binlog, dropsRepeats bool) *judge {
	j := &judge{
		binlog: events, dropsRepeats: dropsRepeats, seqs: make([][]uint64, len(events)),
		events: map[uint64]int{}, highest: map[topicPartition]uint64{}, newsAt: map[string]time.Time{},
	}
	after, statements := map[event]int{}, map[string]int{}
	for i, e := range events {
		key := event{table: e.table, key: e.key, kind: e.kind}
		j.previous, j.shape = append(j.previous, after[key]-1), append(j.shape, statements[e.table])
		if e.kind == change.Insert {
			after[key] = i + 1
		} else if e.kind.IsDDL() {
			statements[e.table] = i
		}
		if e.isOwed() {
			j.owed++
		}
	}
	j.missing = j.owed
	return j
}

// isOwed reports whether the event must be read. A DROP is not sent if its table's topic is retired.
func (e event) isOwed() bool { return e.kind != 0 && e.kind != change.DropTable }

func (j *judge) see(topic queue.Topic, record change.Record) {
	j.mu.Lock()
	defer j.mu.Unlock()
	seq, _ := record.Seq()
	if where := (topicPartition{topic.ID, record.Partition}); seq > j.highest[where] {
		j.highest[where] = seq
	} else if j.dropsRepeats {
		return
	}
	cells := gjson.GetBytes(record.Value, "data.0")
	i := int(cells.Get("event").Int())
	if !cells.Exists() {
		i = int(gjson.GetBytes(record.Value, "sql").Int())
	}
	if j.first == nil {
		if kind, detail := j.check(i, seq, cells); kind != "" {
			j.first = &breach{kind, fmt.Sprintf("event %d, read as number %d in %s/%d, %s", i, seq, topic.Name, record.Partition, detail)}
		}
	}
	if len(j.seqs[i]) == 0 {
		j.newsAt[topic.ID] = time.Now()
		if j.binlog[i].isOwed() {
			j.missing--
		}
	}
	j.seqs[i], j.events[seq] = append(j.seqs[i], seq), i
}

func (j *judge) check(i int, seq uint64, cells gjson.Result) (breachKind, string) {
	for _, earlier := range j.seqs[i] {
		if !j.dropsRepeats || max(seq, earlier)-min(seq, earlier) < leastGap {
			return repeated, fmt.Sprintf("was already read as number %d", earlier)
		}
	}
	other, taken := j.events[seq]
	switch before := j.previous[i]; {
	case before >= 0 && len(j.seqs[before]) == 0:
		return outOfOrder, fmt.Sprintf("comes before event %d of the same key", before)
	case taken:
		return wrong, fmt.Sprintf("has the number of event %d", other)
	case j.binlog[i].kind.IsDDL():
	case int(cells.Get("id").Int()) != j.binlog[i].key || int(cells.Get("shape").Int()) != j.shape[i]:
		return wrong, fmt.Sprintf("is %s, and should have id %d and shape %d", cells.Raw, j.binlog[i].key, j.shape[i])
	}
	return "", ""
}

// seeDeletion is for a topic that a consumer without a group reads, which needs some time for a message.
func (j *judge) seeDeletion(topic queue.Topic, grace time.Duration) {
	j.mu.Lock()
	age := time.Since(j.newsAt[topic.ID])
	j.mu.Unlock()
	if age < grace {
		j.report(deleted, "topic %s was deleted %s after a change", topic.Name, age)
	}
}

func (j *judge) report(kind breachKind, format string, args ...any) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.first == nil {
		j.first = &breach{kind, fmt.Sprintf(format, args...)}
	}
}

// verdict returns the first breach, if there is one, and how many changes have not been read.
func (j *judge) verdict() (first *breach, missing int) {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.first, j.missing
}

func TestTheJudgeFindsEachBreach(t *testing.T) {
	type message struct{ event, seq, shape, partition int }
	events := binlog{{table: "t", kind: change.Insert}, {table: "t", kind: change.AlterTable}, {table: "t", kind: change.Insert}, {table: "u", kind: change.Insert}}
	for name, c := range map[string]struct {
		dropsRepeats bool
		messages     []message
		want         breachKind
	}{
		"in order for each key":       {false, []message{{3, 3, 0, 1}, {0, 1, 0, 0}, {2, 2, 1, 0}}, ""},
		"twice":                       {false, []message{{0, 1, 0, 0}, {0, 1, 0, 0}}, repeated},
		"overtaken":                   {false, []message{{2, 2, 1, 1}, {0, 1, 0, 0}}, outOfOrder},
		"an old definition":           {false, []message{{0, 1, 0, 0}, {2, 2, 0, 0}}, wrong},
		"one number for two":          {false, []message{{0, 1, 0, 0}, {3, 1, 0, 1}}, wrong},
		"a repeat that is dropped":    {true, []message{{0, 1, 0, 0}, {0, 1, 0, 0}}, ""},
		"a repeat in another queue":   {true, []message{{0, 1, 0, 0}, {0, 1, 0, 1}}, repeated},
		"a repeat under a new number": {true, []message{{0, 1, 0, 0}, {0, 2, 0, 0}}, repeated},
		"a repeat after a gap":        {true, []message{{0, 1, 0, 0}, {0, 1e9, 0, 0}}, ""},
		"a change taken for a repeat": {true, []message{{3, 1, 0, 0}, {0, 1, 0, 0}, {2, 2, 1, 0}}, outOfOrder},
		"a gap excuses none on Kafka": {false, []message{{0, 1, 0, 0}, {0, 1e9, 0, 0}}, repeated},
	} {
		t.Run(name, func(t *testing.T) {
			j := newJudge(events, c.dropsRepeats)
			for _, m := range c.messages {
				j.see(queue.Topic{}, change.Record{
					Partition: int32(m.partition), Headers: []change.Header{{Key: change.SeqHeader, Value: fmt.Append(nil, m.seq)}},
					Value: fmt.Appendf(nil, `{"data":[{"id":"0","event":"%d","shape":"%d"}]}`, m.event, m.shape),
				})
			}
			var got breachKind
			if first, _ := j.verdict(); first != nil {
				got = first.kind
			}
			assert.Equal(t, got, c.want)
		})
	}
}
