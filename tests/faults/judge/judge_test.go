package judge_test

import (
	"fmt"
	"slices"
	"strconv"
	"testing"

	"binrelay/tests/faults/judge"
	"binrelay/tests/faults/load"
	"binrelay/tests/rig"
)

// sent is a message before it is encoded. A kind other than a row's stands for DDL.
type sent struct {
	partition int32
	seq       int
	kind      load.Kind
	id, stamp int64
	revision  int
}

// The messages of a faultless relay, and their indexes.
var faultless = []sent{
	{0, 1, "CREATE", 0, 0, 0},
	{1, 2, load.Insert, 1, 10, 0},
	{1, 3, load.Update, 1, 11, 0},
	{2, 4, load.Insert, 2, 12, 0},
	{0, 5, "ALTER", 0, 0, 1},
	{1, 6, load.Update, 1, 13, 1},
	{2, 7, load.Delete, 2, 12, 1},
}

const create, insert1, update1, insert2, alter, lastUpdate1, delete2 = 0, 1, 2, 3, 4, 5, 6

func truth() load.Truth {
	truth := load.Truth{
		Rows:      map[load.Key]load.Row{{Table: "t", ID: 1}: {Stamp: 13, Amount: -1}},
		Revisions: map[string]int64{"t": 1},
	}
	for _, s := range faultless {
		if s.id != 0 {
			change := load.Change{Kind: s.kind, Key: load.Key{Table: "t", ID: s.id}, Row: load.Row{Stamp: s.stamp, Amount: -1}}
			truth.Journal = append(truth.Journal, load.Entry{Change: change, N: int64(s.seq), Writer: 1})
		}
	}
	return truth
}

func encode(messages []sent) (records []rig.Record) {
	for offset, s := range messages {
		value := fmt.Appendf(nil, `{"table":"t","type":%q,"data":[{"id":"%d","stamp":"%d","amount":"-1","shape_%d":null}]}`,
			s.kind, s.id, s.stamp, s.revision)
		if s.id == 0 {
			value = fmt.Appendf(nil, `{"table":"t","type":%q,"isDdl":true,"sql":"COMMENT 'revision %d'"}`, s.kind, s.revision)
		}
		records = append(records, rig.Record{
			Topic: "shop.t", Partition: s.partition, Offset: int64(offset), Value: value,
			Headers: map[string]string{"binrelay.seq": strconv.Itoa(s.seq)},
		})
	}
	return records
}

func TestCompare(t *testing.T) {
	type tamper func([]sent) []sent
	without := func(from, to int) tamper { return func(m []sent) []sent { return slices.Delete(m, from, to+1) } }
	edit := func(change func([]sent)) tamper { return func(m []sent) []sent { change(m); return m } }
	plus := func(s sent) tamper { return func(m []sent) []sent { return append(m, s) } }

	for name, c := range map[string]struct {
		tamper    tamper
		deletions map[string]int64
		want      judge.Offences
	}{
		"nothing amiss":                 {tamper: slices.Clone[[]sent]},
		"a change that a later hides":   {tamper: without(update1, update1), want: judge.Offences{Lost: 1}},
		"a key's last change":           {tamper: without(delete2, delete2), want: judge.Offences{Lost: 1, Wrong: 1}},
		"lost DDL":                      {tamper: without(create, create), want: judge.Offences{Lost: 1}},
		"gone with its topic":           {tamper: without(create, insert1), deletions: map[string]int64{"t": 2}},
		"lost after its topic was":      {tamper: without(create, update1), deletions: map[string]int64{"t": 2}, want: judge.Offences{Lost: 1}},
		"a repeat":                      {tamper: plus(faultless[insert1]), want: judge.Offences{Repeated: 1}},
		"repeated DDL":                  {tamper: plus(faultless[alter]), want: judge.Offences{Repeated: 1}},
		"a repeat with a new number":    {tamper: plus(sent{1, 8, load.Insert, 1, 10, 0}), want: judge.Offences{Repeated: 1, Wrong: 1}},
		"a repeat in another partition": {tamper: plus(sent{2, 2, load.Insert, 1, 10, 0}), want: judge.Offences{Repeated: 1, Wrong: 1}},
		"a repeat of another shape":     {tamper: plus(sent{1, 2, load.Insert, 1, 10, 1}), want: judge.Offences{Repeated: 1, Wrong: 1}},
		"a change that was rolled back": {tamper: plus(sent{0, 8, load.Delete, 3, 14, 1}), want: judge.Offences{Wrong: 1}},
		"a wrong value":                 {tamper: edit(func(m []sent) { m[update1].stamp = 99 }), want: judge.Offences{Lost: 1, Wrong: 1}},
		"an outdated definition":        {tamper: edit(func(m []sent) { m[delete2].revision = 0 }), want: judge.Offences{Reordered: 1}},
		"a key that moves":              {tamper: edit(func(m []sent) { m[lastUpdate1].partition = 0 }), want: judge.Offences{Reordered: 1}},
		"a number used twice":           {tamper: edit(func(m []sent) { m[insert2].seq = 3 }), want: judge.Offences{Reordered: 1}},
		"swapped, with their numbers": {
			tamper: edit(func(m []sent) { m[insert1], m[update1] = m[update1], m[insert1] }), want: judge.Offences{Reordered: 1},
		},
		"swapped under rising numbers": {
			tamper: edit(func(m []sent) {
				m[insert1], m[update1] = sent{1, 2, load.Update, 1, 11, 0}, sent{1, 3, load.Insert, 1, 10, 0}
			}),
			want: judge.Offences{Reordered: 1},
		},
		"numbered against the writer's order": {
			tamper: edit(func(m []sent) { m[update1].seq, m[insert2].seq = 4, 3 }), want: judge.Offences{Reordered: 1},
		},
	} {
		t.Run(name, func(t *testing.T) {
			verdict := judge.Compare(truth(), judge.Story{Deletions: c.deletions}, encode(c.tamper(slices.Clone(faultless))))
			if verdict.Offences != c.want {
				t.Errorf("got %+v, want %+v\n%q", verdict.Offences, c.want, verdict.Examples)
			}
		})
	}
}
