package config

import (
	"encoding"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"binrelay/shared/rules"

	"go.yaml.in/yaml/v3"
)

var curlyQuoted = regexp.MustCompile(`^[‘“].*[’”]$`)

// decoder fills settings from YAML nodes. It stands in for the library's own,
// whose errors name Go types and quote values: ours name the key and the remedy.
type decoder struct {
	path    string
	environ map[string]string
	// lines says where the file gives each key.
	lines   map[string]int
	notices []string
	unused  unused
}

func newDecoder(path string, environ []string) *decoder {
	d := &decoder{path: path, environ: map[string]string{}, lines: map[string]int{}}
	for _, pair := range environ {
		name, value, _ := strings.Cut(pair, "=")
		d.environ[name] = value
	}
	return d
}

// decode overlays target with what the node sets. Lists and maps are replaced whole.
func (d *decoder) decode(node *yaml.Node, target reflect.Value, key string) error {
	if d.unused.has(key) {
		return nil
	}
	d.lines[key] = node.Line
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	_, isText := reflect.TypeAssert[encoding.TextUnmarshaler](target.Addr())
	switch kind := target.Kind(); {
	case target.Type() == reflect.TypeFor[yaml.Node]():
		target.Set(reflect.ValueOf(*node))
		return nil
	case node.Value == "" && node.Kind == yaml.ScalarNode && (node.Anchor != "" || node.Style&yaml.TaggedStyle != 0):
		return d.fail(node, key, errors.New("begins with ! or &, which YAML does not take as text; put it in single quotes"))
	// An empty line in a transform would send what it was meant to keep back.
	case isNull(node) && (isText && strings.HasSuffix(key, "]") || strings.Contains(key, "transforms[")):
		return d.fail(node, key, errors.New("has no value; give one or leave it out"))
	case isNull(node):
		if !target.IsZero() && (isText || kind != reflect.Struct) {
			d.notices = append(d.notices, fmt.Sprintf("%s:%d: %s has no value, so the line changes nothing", d.path, node.Line, key))
		}
		return nil
	case target.Type() == reflect.TypeFor[rules.Transform]():
		return d.decodeTransform(node, target, key)
	case kind == reflect.Slice:
		return d.decodeList(node, target, key)
	case kind == reflect.Map || kind == reflect.Struct && !isText:
		return d.decodeMapping(node, target, key)
	case node.Kind != yaml.ScalarNode:
		return d.fail(node, key, errors.New("takes a single value; put it in single quotes if it begins with { or ["))
	case node.Line > 0 && strings.Contains(node.Value, unreadable):
		return d.fail(node, key, errors.New("is not UTF-8; save the file as UTF-8"))
	case node.Line > 0 && node.Style == 0 && curlyQuoted.MatchString(node.Value):
		return d.fail(node, key, errors.New("is in curly quotes, which YAML takes as part of the value; type plain ones"))
	}
	text, err := d.expand(node)
	if err == nil {
		err = setScalar(target, text)
	}
	return d.fail(node, key, err)
}

func (d *decoder) decodeList(node *yaml.Node, target reflect.Value, key string) error {
	items := node.Content
	if node.Kind != yaml.SequenceNode {
		items = []*yaml.Node{node}
	}
	target.Set(reflect.MakeSlice(target.Type(), len(items), len(items)))
	for i, item := range items {
		if err := d.decode(item, target.Index(i), fmt.Sprintf("%s[%d]", key, i)); err != nil {
			return err
		}
	}
	return nil
}

func (d *decoder) decodeMapping(node *yaml.Node, target reflect.Value, key string) error {
	if node.Kind != yaml.MappingNode {
		return d.fail(node, key, errors.New("takes keys with values, each written as \"key: value\""))
	}
	if target.Kind() == reflect.Map {
		target.Set(reflect.MakeMap(target.Type()))
	}
	seen := map[string]bool{}
	for pair := range slices.Chunk(node.Content, 2) {
		name := pair[0]
		if seen[name.Value] {
			return d.fail(name, join(key, name.Value), errors.New("is given twice; keep one"))
		}
		seen[name.Value] = true
		if err := d.decodeMember(name, pair[1], target, join(key, name.Value)); err != nil {
			return err
		}
	}
	return nil
}

func (d *decoder) decodeMember(name, value *yaml.Node, parent reflect.Value, key string) error {
	if parent.Kind() == reflect.Map {
		member := reflect.New(parent.Type().Elem()).Elem()
		err := d.decode(value, member, key)
		parent.SetMapIndex(reflect.ValueOf(name.Value), member)
		return err
	}
	fields := fieldsOf(parent)
	if field, known := fields[name.Value]; known {
		return d.decode(value, field, key)
	}
	// "password:secret" inside braces is one key: never repeat what follows the colon.
	key, _, _ = strings.Cut(key, ":")
	return d.fail(name, key, fmt.Errorf("unknown key; %s", suggest(name.Value, slices.Sorted(maps.Keys(fields)))))
}

func setScalar(target reflect.Value, text string) error {
	if custom, ok := reflect.TypeAssert[encoding.TextUnmarshaler](target.Addr()); ok {
		return custom.UnmarshalText([]byte(text))
	}
	if closed, ok := reflect.TypeAssert[chooser](target); ok {
		choices := closed.Choices()
		chosen := slices.IndexFunc(choices, func(choice string) bool { return strings.EqualFold(choice, text) })
		if chosen < 0 {
			return fmt.Errorf("%q is not one of %s", text, strings.Join(choices, ", "))
		}
		text = choices[chosen]
	}
	switch {
	case target.Kind() == reflect.Bool:
		truth, err := strconv.ParseBool(text)
		if err != nil {
			return fmt.Errorf("%q is neither true nor false", text)
		}
		target.SetBool(truth)
	case target.CanInt():
		number, err := strconv.ParseInt(text, 10, target.Type().Bits())
		if err != nil || number < 1 {
			return fmt.Errorf("%q is not a whole number from 1 to %d", text, uint64(1)<<(target.Type().Bits()-1)-1)
		}
		target.SetInt(number)
	default:
		target.SetString(text)
	}
	return nil
}

// fail places err at its line. Nodes made from the environment have none.
func (d *decoder) fail(node *yaml.Node, key string, err error) error {
	if err == nil {
		return nil
	}
	if key == "" {
		key = "the file"
	}
	if node.Line == 0 {
		return fmt.Errorf("%s: %w", key, err)
	}
	return fmt.Errorf("%s:%d: %s: %w", d.path, node.Line, key, err)
}

func fieldsOf(section reflect.Value) map[string]reflect.Value {
	fields := map[string]reflect.Value{}
	for _, field := range reflect.VisibleFields(section.Type()) {
		if name := keyOf(field); name != "" {
			fields[name] = section.FieldByIndex(field.Index)
			if field.Type == reflect.TypeFor[Secret]() {
				fields[name+"_file"] = asSecretFile(fields[name])
			}
		}
	}
	return fields
}

func keyOf(field reflect.StructField) string {
	key, _, _ := strings.Cut(field.Tag.Get("yaml"), ",")
	return key
}

func isNull(node *yaml.Node) bool { return node.Tag == "!!null" }

func join(section, key string) string {
	if section == "" {
		return key
	}
	return section + "." + key
}
