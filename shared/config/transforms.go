package config

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"binrelay/shared/rules"
)

// Hashing holds the secret of the transforms that hash a column.
type Hashing struct {
	Key Secret `yaml:"key"`
	// AcceptNewKeys lets one change of the settings give rows other keys. The error that refuses the change has the value.
	AcceptNewKeys string `yaml:"accept_new_keys"`
}

// minHashingKey is in bytes. A shorter key could be guessed from one known value and its hash.
const minHashingKey = 16

func (h Hashing) validate(transforms rules.Transforms) error {
	const remedy = "make one with `openssl rand -hex 32`, and give it in an environment variable or in hashing.key_file"
	switch hashes := slices.IndexFunc(transforms, func(t rules.Transform) bool { return len(t.Hash) > 0 }); {
	case h.Key == "" && hashes >= 0:
		return fmt.Errorf("transforms[%d].hash needs hashing.key; %s", hashes, remedy)
	case h.Key != "" && len(h.Key) < minHashingKey:
		return fmt.Errorf("hashing.key is too short, and needs at least %d bytes; %s", minHashingKey, remedy)
	}
	return nil
}

// decodeTransform also notes where the file gives each key, since some mistakes show only beside the tables.
func (d *decoder) decodeTransform(node *yaml.Node, target reflect.Value, key string) error {
	own := *d
	own.lines = map[string]int{}
	err := own.decodeMapping(node, target, key)
	maps.Copy(d.lines, own.lines)
	lines := map[string]string{}
	for inner, line := range own.lines {
		if line > 0 {
			lines[strings.TrimPrefix(inner, key+".")] = fmt.Sprintf("%s:%d", d.path, line)
		}
	}
	transform, _ := reflect.TypeAssert[*rules.Transform](target.Addr())
	transform.Locate(lines)
	return err
}
