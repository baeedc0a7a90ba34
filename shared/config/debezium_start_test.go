package config

import (
	"strings"
	"testing"
)

func TestStartTakesDebeziumsOffset(t *testing.T) {
	const gtids = "3e11fa47-71ca-11e1-9e33-c80aa9429562:1-42"
	for offset, want := range map[string]string{
		`{"ts_sec":1,"file":"bin.000003","pos":1234,"row":1,"event":2}`:                                     "from:bin.000003:1234",
		`{"file":"bin.000003","pos":1234,"gtids":"` + gtids + `"}`:                                          gtids,
		`{"offsets":[{"partition":{"server":"srv"},"offset":{"file":"bin.000003","pos":4}}]}`:               "from:bin.000003:4",
		`{"file":"bin.000003","pos":4,"snapshot":"INITIAL","snapshot_completed":true}`:                      "from:bin.000003:4",
		`{"file":"bin.000003","pos":4,"snapshot":true}`:                                                     "the offset is from the middle of a snapshot",
		`{"file":"bin.000003","pos":4,"incremental_snapshot_collections":"[{\"id\":\"shop.t\"}]"}`:          "the offset is from the middle of a snapshot",
		`{"offsets":[{"offset":{"file":"bin.000003","pos":4}},{"offset":{"file":"bin.000001","pos":400}}]}`: "the connector has several offsets",
		`{"offsets":[]}`: "the offset has no file and pos",
		`{"lsn":5}`:      "the offset has no file and pos",
		``:               "what follows debezium: is no offset",
	} {
		var start Start
		err := start.UnmarshalText([]byte("debezium:" + offset))
		got := start.String()
		if err != nil {
			got = err.Error()
		}
		if !strings.HasPrefix(got, want) {
			t.Errorf("%s gives %q, want %q", offset, got, want)
		}
	}
}
