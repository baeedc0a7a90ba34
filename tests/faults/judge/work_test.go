package judge_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"binrelay/tests/faults/judge"
	"binrelay/tests/faults/load"
	"binrelay/tests/rig"
)

// A change or a message is written as a kind, a key and a stamp: U1b updates key 1 to the stamp b.
// Its amount is -1, or with the stamp z the barred -5.
//
//	I, U, D  an insert, an update, a delete
//	i, u, d  in a journal, the same without the binlog
//	S        a message with the snapshot's flag
//	|        the beat after a snapshot or a repair, which began after the journal's | if it has one
//	@2       at the end of a message, its partition
var kinds = map[byte]load.Kind{'I': load.Insert, 'U': load.Update, 'D': load.Delete, 'S': load.Insert}

const barred = -5

func changeOf(word string) load.Change {
	if word == "|" {
		return load.Change{Kind: load.Insert, Key: load.Key{Table: load.Beats, ID: 9}, Row: load.Row{Stamp: 9}}
	}
	row := load.Row{Stamp: int64(word[2]), Amount: -1}
	if word[2] == 'z' {
		row.Amount = barred
	}
	return load.Change{Kind: kinds[strings.ToUpper(word)[0]], Key: load.Key{Table: "t", ID: int64(word[1] - '0')}, Row: row}
}

// truthOf also returns the N at which the work began. The beat has a writer of its own, so it may come anywhere.
func truthOf(journal string) (truth load.Truth, began int64) {
	truth.Rows = map[load.Key]load.Row{}
	for n, word := range strings.Fields(journal) {
		entry := load.Entry{Change: changeOf(word), N: int64(n + 1), Writer: 1}
		switch {
		case word == "|":
			began, entry.Writer = entry.N, 2
		case word[0] >= 'a':
			entry.Writer = load.Unlogged
		}
		truth.Journal, truth.Rows[entry.Key] = append(truth.Journal, entry), entry.Row
		if entry.Kind == load.Delete {
			delete(truth.Rows, entry.Key)
		}
	}
	return truth, began
}

// cellsOf hashes the stamp, unless the key is empty.
func cellsOf(c load.Change, key string) map[string]string {
	stamp := strconv.FormatInt(c.Stamp, 10)
	if key != "" && c.Table != load.Beats {
		mac := hmac.New(sha256.New, []byte(key))
		mac.Write([]byte(stamp))
		stamp = fmt.Sprintf("%x", mac.Sum(nil))
	}
	return map[string]string{"id": strconv.FormatInt(c.ID, 10), "stamp": stamp, "amount": strconv.FormatInt(c.Amount, 10)}
}

func recordsOf(messages, key string) (records []rig.Record) {
	for i, word := range strings.Fields(messages) {
		word, partition, _ := strings.Cut(word, "@")
		c := changeOf(word)
		cells := cellsOf(c, key)
		number, _ := strconv.Atoi(partition)
		records = append(records, rig.Record{
			Topic: "shop." + c.Table, Partition: int32(number), Offset: int64(i), Headers: map[string]string{"binrelay.seq": strconv.Itoa(i + 1)},
			Value: fmt.Appendf(nil, `{"table":%q,"type":%q,"snapshot":%t,"data":[{"id":%q,"stamp":%q,"amount":%q,"shape_0":null}]}`,
				c.Table, c.Kind, word[0] == 'S', cells["id"], cells["stamp"], cells["amount"]),
		})
	}
	return records
}

type stream struct {
	name, journal, messages string
	want                    judge.Offences
}

func judgeStreams(t *testing.T, story func(began int64) judge.Story, streams []stream) {
	for _, c := range streams {
		t.Run(c.name, func(t *testing.T) {
			truth, began := truthOf(c.journal)
			wantOffences(t, judge.Compare(truth, story(began), recordsOf(c.messages, "")), c.want)
		})
	}
}

func wantOffences(t *testing.T, verdict judge.Verdict, want judge.Offences) {
	t.Helper()
	if verdict.Offences != want {
		t.Errorf("got %+v, want %+v\n%q", verdict.Offences, want, verdict.Examples)
	}
}

func promising(snapshots int) func(int64) judge.Story {
	return func(began int64) judge.Story {
		return judge.Story{
			Transforms: judge.Transforms{Barred: []int64{barred}},
			Promises:   []judge.Promise{{Table: "t", N: began, Beat: 9, Snapshots: snapshots}},
		}
	}
}

func TestASnapshotsRows(t *testing.T) {
	judgeStreams(t, promising(1), []stream{
		{"a row that the topic lacked", "i1a |", "S1a |", judge.Offences{}},
		{"a row that the topic had", "I1a |", "I1a S1a |", judge.Offences{}},
		{"between two changes", "i1a | U1b U1c", "U1b S1b U1c |", judge.Offences{}},
		{"left out for a live change", "i1a | U1b", "U1b |", judge.Offences{}},
		{"left out", "i1a |", "|", judge.Offences{Lost: 1, Wrong: 1}},
		{"left out, which a later change hides", "I1a u1b | U1c", "I1a | U1c", judge.Offences{Lost: 1}},
		{"read before the snapshot began", "i1a u1b | U1c", "S1a | U1c", judge.Offences{Lost: 1}},
		{"older than the change before it", "i1a | U1b U1c", "U1b S1a U1c |", judge.Offences{Reordered: 1}},
		{"after its delete", "i1a | D1a", "D1a S1a |", judge.Offences{Reordered: 1, Wrong: 1}},
		{"ahead of its change", "i1a | U1b U1c", "S1c U1b U1c |", judge.Offences{Reordered: 1}},
		{"twice", "i1a |", "S1a S1a |", judge.Offences{Repeated: 1}},
		{"after the snapshot was done", "I1a |", "I1a | S1a", judge.Offences{Wrong: 1}},
		{"a state that never was", "i1a | U1b", "S1x U1b |", judge.Offences{Wrong: 1}},
		{"a key that never was", "|", "S1a |", judge.Offences{Wrong: 2}},
		{"outside the filter", "i1z | U1b", "S1z I1b |", judge.Offences{Wrong: 1}},
		{"in place of a live insert", "| I1a", "S1a |", judge.Offences{Lost: 1}},
		{"in another partition", "I1a |", "I1a S1a@1 |", judge.Offences{Reordered: 1}},
		{"an unlogged change as a live one", "I1a u1b |", "I1a U1b |", judge.Offences{Wrong: 1}},
	})
}

func TestARepairsRows(t *testing.T) {
	judgeStreams(t, promising(0), []stream{
		{"missing, different and extra", "I1a I2b u1c d2b i3d |", "I1a I2b D2b U1c S3d |", judge.Offences{}},
		{"a row that has left the filter", "I1a u1z |", "I1a D1a |", judge.Offences{}},
		{"overtaken by a live change", "I1a u1b | U1c", "I1a U1c |", judge.Offences{}},
		{"left out, which a later change hides", "I1a d1a | I1b", "I1a | I1b", judge.Offences{Lost: 1}},
		{"an update after a newer change", "I1a u1b | U1c U1d", "I1a U1c U1b U1d |", judge.Offences{Reordered: 1}},
		{"a delete after a newer insert", "I1a d1a | I1b U1c", "I1a I1b D1b U1c |", judge.Offences{Reordered: 1}},
		{"an update twice", "I1a u1b |", "I1a U1b U1b |", judge.Offences{Repeated: 1}},
		{"a delete twice", "I1a d1a |", "I1a D1a D1a |", judge.Offences{Repeated: 1}},
		{"a row that was right", "I1a |", "I1a S1a |", judge.Offences{Repeated: 1}},
		{"a delete of a row that exists", "I1a | U1b", "I1a D1a U1b |", judge.Offences{Wrong: 1}},
		{"a delete without the topic's row", "I1a u1b d1b |", "I1a D1b |", judge.Offences{Wrong: 1}},
		{"an update of a missing row", "i1a |", "U1a |", judge.Offences{Wrong: 1}},
	})
}

func TestAFilter(t *testing.T) {
	filtered := func(int64) judge.Story { return judge.Story{Transforms: judge.Transforms{Barred: []int64{barred}}} }
	judgeStreams(t, filtered, []stream{
		{"out and in again", "I1a U1z U1b", "I1a D1a I1b", judge.Offences{}},
		{"never within", "I1z D1z", "", judge.Offences{}},
		{"a barred row", "I1z", "I1z", judge.Offences{Wrong: 2}},
		{"no delete on leaving", "I1a U1z", "I1a", judge.Offences{Lost: 1, Wrong: 1}},
		{"a delete with the barred row", "I1a U1z", "I1a D1z", judge.Offences{Lost: 1, Wrong: 1}},
		{"an update on entering", "I1z U1a", "U1a", judge.Offences{Lost: 1, Wrong: 1}},
	})
}

func TestAnIncludedTable(t *testing.T) {
	included := func(began int64) judge.Story {
		story := promising(1)(began)
		story.Inclusions = map[string]int64{"t": began}
		return story
	}
	judgeStreams(t, included, []stream{
		{"from the snapshot on", "I1a U1b | U1c", "S1b U1c |", judge.Offences{}},
		{"from an earlier change on", "I1a U1b | U1c", "U1b U1c |", judge.Offences{}},
		{"a gap after the first change", "I1a U1b U1c |", "I1a U1c |", judge.Offences{Lost: 1}},
		{"a change after the reload is missing", "I1a | U1b U1c", "U1c |", judge.Offences{Lost: 1}},
	})
}

func TestAnInitialSnapshot(t *testing.T) {
	judgeStreams(t, func(int64) judge.Story { return judge.Story{Initial: true} }, []stream{
		{"once", "I1a U1b", "I1a S1a U1b", judge.Offences{}},
		{"twice", "I1a U1b", "I1a S1a U1b S1b", judge.Offences{Repeated: 1}},
	})
}

func TestAGrownTopic(t *testing.T) {
	grown := func(int64) judge.Story { return judge.Story{Growths: map[string]int{"t": 1}} }
	judgeStreams(t, grown, []stream{
		{"keys move together", "I1a I2b U1c U2d", "I1a I2b@1 U1c@2 U2d@3", judge.Offences{}},
		{"a key moves back", "I1a U1b U1c", "I1a U1b@2 U1c", judge.Offences{Reordered: 1}},
		{"keys move at two points", "I1a I2b U1c U2d U2e", "I1a I2b@1 U1c@2 U2d@1 U2e@3", judge.Offences{Reordered: 1}},
		{"swapped across the move", "I1a U1b U1c", "U1b I1a@2 U1c@2", judge.Offences{Reordered: 1}},
	})
}

var hashing = judge.Transforms{Barred: []int64{barred}, Hashed: []string{"stamp"}, Key: "secret"}

func TestAHash(t *testing.T) {
	const messages = "I1a U1b"
	truth, _ := truthOf(messages)
	story := judge.Story{Transforms: hashing}
	wantOffences(t, judge.Compare(truth, story, recordsOf(messages, "secret")), judge.Offences{})
	for _, key := range []string{"", "another"} {
		wantOffences(t, judge.Compare(truth, story, recordsOf(messages, key)), judge.Offences{Lost: 2, Wrong: 3})
	}
	leaking := recordsOf(messages, "secret")
	leaking[1].Value = append([]byte(`{"old":[{"stamp":"97"}],`), leaking[1].Value[1:]...)
	wantOffences(t, judge.Compare(truth, story, leaking), judge.Offences{Lost: 1, Wrong: 2})
}

func TestCompareCopy(t *testing.T) {
	truth, _ := truthOf("I1a U1b I2c I3z I4d D4d")
	truth.Revisions = map[string]int64{"t": 1}
	for name, c := range map[string]struct {
		rows, key string
		revision  int64
		wrong     int
	}{
		"equal":             {"I1b I2c", "secret", 1, 0},
		"a missing row":     {"I1b", "secret", 1, 1},
		"an outdated row":   {"I1a I2c", "secret", 1, 1},
		"a deleted row":     {"I1b I2c I4d", "secret", 1, 1},
		"a barred row":      {"I1b I2c I3z", "secret", 1, 1},
		"a row twice":       {"I1b I2c I2c", "secret", 1, 1},
		"plain values":      {"I1b I2c", "", 1, 4},
		"an ALTER left out": {"I1b I2c", "secret", 0, 1},
	} {
		t.Run(name, func(t *testing.T) {
			table := load.CopiedTable{Revision: c.revision}
			for word := range strings.FieldsSeq(c.rows) {
				table.Rows = append(table.Rows, cellsOf(changeOf(word), c.key))
			}
			wantOffences(t, judge.CompareCopy(truth, hashing, load.Copy{"t": table}), judge.Offences{Wrong: c.wrong})
		})
	}
}
