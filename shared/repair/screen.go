package repair

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strconv"
	"unicode/utf8"

	"binrelay/shared/change"
	"binrelay/shared/control"
	"binrelay/shared/fault"
	"binrelay/shared/rules"
	"binrelay/shared/transform/treat"
)

// Screen makes absent the cells of a topic's row that must not be sent again: values that
// the transforms have come to hide, and text in what has become a numeric column.
func Screen(w control.Watch, stale []control.Cell, plan *treat.Plan) error {
	for i, cell := range stale[:min(len(stale), len(w.Columns))] {
		column := &w.Columns[i]
		if cell.State != change.Present || suits(column, cell.Text) && (plan == nil || looksHidden(plan.HidingOf(column.Name), cell.Text)) {
			continue
		}
		if w.Unique == 0 || slices.Contains(w.Key, i) {
			return fault.Permanentf("a delete would have to repeat a value of column %q from before its transform or type was changed; "+
				"stop the relay, delete the topic, start the relay, and take a snapshot of every table on that topic", column.Name)
		}
		stale[i] = control.Cell{State: change.Absent}
	}
	return nil
}

func suits(column *change.Column, text []byte) bool {
	if spelling := column.Spelling(); spelling == change.Text || spelling == change.Bytes {
		return true
	}
	_, err := strconv.ParseFloat(string(text), 64)
	return err == nil
}

func looksHidden(hiding treat.Hiding, text []byte) bool {
	switch hiding.Action {
	case rules.Mask:
		return string(text) == hiding.Text
	case rules.Hash:
		sum, err := hex.DecodeString(string(text))
		return err == nil && len(sum) == sha256.Size
	case rules.KeepLast:
		return utf8.RuneCount(bytes.TrimLeft(text, "*")) <= hiding.Count
	default:
		return true
	}
}
