package foreign

import (
	"strings"
	"testing"
)

func TestAMessageOfCountlessRowsIsUnreadable(t *testing.T) {
	packed := func(row string, count int) error {
		_, err := Parse(nil, []byte(`{"database":"d","table":"t","type":"INSERT","data":[`+strings.Repeat(row+",", count-1)+row+"]}"))
		return err
	}
	if err := packed("{}", 500_000); err == nil || !strings.Contains(err.Error(), "more than 2000000") {
		t.Errorf("half a million rows give %v", err)
	}
	if err := packed(`{"id":"1","v":"{,}"}`, 50_000); err != nil {
		t.Error(err)
	}
}
