package config

import (
	"encoding"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

var (
	reference = regexp.MustCompile(`\$?\$\{(\w+)(:-[^}]*)?\}`)
	// serviceLink matches what Kubernetes defines for a service such as binrelay-redis.
	serviceLink = regexp.MustCompile(`_SERVICE_|_PORT($|_)`)
	// listItem keeps the comma of a repeat count such as \d{1,2}.
	listItem = regexp.MustCompile(`(?:\{\d*,\d*\}|[^,])+`)
)

// expand replaces ${NAME} and ${NAME:-default} in a value from a file. It runs
// after parsing, so what a variable holds is never read as YAML.
func (d *decoder) expand(node *yaml.Node) (string, error) {
	if node.Line == 0 {
		return node.Value, nil
	}
	var err error
	text := reference.ReplaceAllStringFunc(node.Value, func(match string) string {
		if strings.HasPrefix(match, "$$") {
			return match[1:]
		}
		parts := reference.FindStringSubmatch(match)
		value, set := d.environ[parts[1]]
		if fallback, has := strings.CutPrefix(parts[2], ":-"); has && value == "" {
			return fallback
		}
		if !set {
			err = fmt.Errorf("the environment variable %s is not set; set it, or write $${ for a literal ${", parts[1])
		}
		return value
	})
	return text, err
}

// applyEnvironment overrides settings from BINRELAY_<SECTION>_<KEY>.
func (d *decoder) applyEnvironment(top reflect.Value) error {
	settings := map[string]reflect.Value{}
	collectSettings(top, "BINRELAY", settings)
	delete(settings, "BINRELAY_PIPELINES")
	known := slices.Sorted(maps.Keys(settings))
	for _, name := range slices.Sorted(maps.Keys(d.environ)) {
		if target, ok := settings[name]; ok {
			if err := d.decode(nodeFor(d.environ[name], target), target, name); err != nil {
				return err
			}
		} else if siblings := sameSection(name, known); len(siblings) > 0 && !serviceLink.MatchString(name) {
			return fmt.Errorf("%s: unknown setting; %s", name, suggest(name, siblings))
		}
	}
	return nil
}

func collectSettings(value reflect.Value, name string, into map[string]reflect.Value) {
	if _, isText := reflect.TypeAssert[encoding.TextUnmarshaler](value.Addr()); isText || value.Kind() != reflect.Struct {
		into[name] = value
		return
	}
	for key, field := range fieldsOf(value) {
		collectSettings(field, name+"_"+strings.ToUpper(key), into)
	}
}

func sameSection(name string, known []string) []string {
	parts := strings.SplitAfterN(name, "_", 3)
	if len(parts) < 3 {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(known), func(other string) bool { return !strings.HasPrefix(other, parts[0]+parts[1]) })
}

// nodeFor reads a variable's text. A list or map may be YAML in brackets; a
// list may also be items with commas between them.
func nodeFor(text string, target reflect.Value) *yaml.Node {
	if target.Kind() != reflect.Slice && target.Kind() != reflect.Map {
		return &yaml.Node{Kind: yaml.ScalarNode, Value: text}
	}
	// The outer brackets make a pattern that only begins like a list, such as [ab]\..*, fail to parse.
	var document yaml.Node
	if yaml.Unmarshal([]byte("["+text+"]"), &document) == nil {
		if values := document.Content[0].Content; len(values) == 1 && weigh(&document, map[*yaml.Node]int{}) <= maxNodes && values[0].Style == yaml.FlowStyle {
			return withoutLines(values[0])
		}
	}
	list := &yaml.Node{Kind: yaml.SequenceNode}
	for _, item := range listItem.FindAllString(text, -1) {
		list.Content = append(list.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: strings.TrimSpace(item)})
	}
	return list
}

func withoutLines(node *yaml.Node) *yaml.Node {
	node.Line = 0
	for _, child := range node.Content {
		withoutLines(child)
	}
	return node
}
