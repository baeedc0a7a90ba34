package config

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

// debeziumForm begins a mysql.start that is an offset which Debezium has stored.
const debeziumForm = "debezium:"

// debeziumOffset is where Debezium would read on. Within a transaction it is the start of that transaction.
type debeziumOffset struct {
	File  string `json:"file"`
	Pos   uint64 `json:"pos"`
	GTIDs string `json:"gtids"`
	// Snapshot is true or a word, by Debezium's version, from the start of the first snapshot until the first change after it.
	Snapshot          json.RawMessage `json:"snapshot"`
	SnapshotCompleted bool            `json:"snapshot_completed"`
	Incremental       string          `json:"incremental_snapshot_collections"`
}

// setDebezium reads an offset, alone or within Kafka Connect's answer to GET /connectors/NAME/offsets.
func (s *Start) setDebezium(text string) error {
	offset, err := parseDebeziumOffset(text)
	if err != nil {
		return err
	}
	snapshot := strings.Trim(string(offset.Snapshot), `"`)
	unfinished := snapshot != "" && snapshot != "false" && snapshot != "null" && !offset.SnapshotCompleted
	if unfinished || offset.Incremental != "" && offset.Incremental != "[]" {
		return fmt.Errorf("the offset is from the middle of a snapshot, so Debezium's topics lack rows; "+
			"let Debezium finish, or set from:%s:%d and run binrelay snapshot", offset.File, offset.Pos)
	}
	// As Debezium does, prefer the GTIDs, which hold on any server.
	if offset.GTIDs != "" {
		*s = Start{}
		return s.setGTIDs(offset.GTIDs)
	}
	return s.setPlace(fmt.Sprintf("%s:%s:%d", FromEvent, offset.File, offset.Pos))
}

func parseDebeziumOffset(text string) (debeziumOffset, error) {
	const example = `such as debezium:{"file":"binlog.000003","pos":1234}`
	var given struct {
		debeziumOffset
		Offsets []struct {
			Offset debeziumOffset `json:"offset"`
		} `json:"offsets"`
	}
	if err := json.Unmarshal([]byte(text), &given); err != nil {
		return debeziumOffset{}, fmt.Errorf("what follows %s is no offset (%w); give its JSON, %s", debeziumForm, err, example)
	}
	offset := given.debeziumOffset
	switch {
	case len(given.Offsets) > 1:
		return offset, errors.New("the connector has several offsets; give only the one whose server is its topic.prefix")
	case len(given.Offsets) == 1:
		offset = given.Offsets[0].Offset
	}
	if offset.File == "" || offset.Pos == 0 {
		return offset, errors.New("the offset has no file and pos; give one that Debezium's MySQL or MariaDB connector has stored, " + example)
	}
	return offset, nil
}
