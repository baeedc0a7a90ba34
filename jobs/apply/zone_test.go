package apply

import (
	"errors"
	"testing"
	"time"
	_ "time/tzdata"

	"binrelay/shared/config"
)

func TestATimestampKeepsItsInstant(t *testing.T) {
	berlin, err := time.LoadLocation("Europe/Berlin")
	if err != nil {
		t.Fatal(err)
	}
	for _, test := range []struct {
		text     string
		repeated config.RepeatedHour
		want     string
		err      error
	}{
		{"2025-07-01 12:00:00.50", config.StopAtRepeatedHour, "2025-07-01 10:00:00.50", nil},
		{"2025-10-26 03:00:00", config.StopAtRepeatedHour, "2025-10-26 02:00:00", nil},
		{"2025-10-26 02:30:00", config.StopAtRepeatedHour, "", errRepeatedHour},
		{"2025-10-26 02:30:00", config.EarlierHour, "2025-10-26 00:30:00", nil},
		{"2025-10-26 02:30:00", config.LaterHour, "2025-10-26 01:30:00", nil},
		{"2025-03-30 02:30:00", config.LaterHour, "", errNoInstant},
	} {
		if got, err := inUTC(test.text, berlin, test.repeated); got != test.want || !errors.Is(err, test.err) {
			t.Errorf("%s with %s gives %q, %v", test.text, test.repeated, got, err)
		}
	}
}
