package source

import (
	"testing"
	"time"
)

func TestAReadOnlyServerNeedsARunningChannelToTellItsDelay(t *testing.T) {
	behind := func(seconds string) []string { return append(make([]string, secondsBehindColumn), seconds) }
	if delay, err := longestDelay([][]string{behind("7"), behind("0")}, secondsBehindColumn); err != nil || delay != 8*time.Second {
		t.Errorf("two channels give %s, %v", delay, err)
	}
	for name, channels := range map[string][][]string{"no channel": nil, "a stopped channel": {behind("0"), behind("")}} {
		if delay, err := longestDelay(channels, secondsBehindColumn); err == nil {
			t.Errorf("%s gives the delay %s", name, delay)
		}
	}
}
