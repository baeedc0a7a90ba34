package config

import (
	"strings"
	"testing"
)

func TestTransformsDifferOnlyInWhatTheySay(t *testing.T) {
	const text = "transforms: [{tables: 'shop\\.t', where: a = 1, drop: [b]}]"
	pipeline := func(text string) Pipeline {
		loaded, err := load(t, text)
		if err != nil {
			t.Fatal(err)
		}
		return loaded.Pipelines[0]
	}
	for other, want := range map[string]string{
		"# a comment\n" + text:             "",
		strings.Replace(text, "1", "2", 1): "transforms",
	} {
		if got := strings.Join(pipeline(text).Differences(pipeline(other)), " "); got != want {
			t.Errorf("%q differs in %q, want %q", other, got, want)
		}
	}
}
