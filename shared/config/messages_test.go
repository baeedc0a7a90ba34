package config

import (
	"strings"
	"testing"

	"binrelay/shared/format/debezium"
	"binrelay/shared/format/maxwell"
	"binrelay/shared/rules"
)

func TestOptionsOfAnotherFormatAreRefused(t *testing.T) {
	for want, messages := range map[string]Messages{
		"messages.pack":     {Format: Debezium, Pack: true},
		"messages.values":   {Format: CanalProtobuf, Values: TypedValues},
		"messages.maxwell":  {Format: Canal, Maxwell: maxwell.Options{DDL: true}},
		"messages.debezium": {Format: Maxwell, Debezium: debezium.Options{Name: "n"}},
	} {
		messages.MaxBytes = minMessageBytes
		if err := messages.validate(rules.Topics{}); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want a refusal of %s", err, want)
		}
	}
}
