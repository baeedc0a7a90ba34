package config

import (
	"encoding"
	"encoding/json"
	"fmt"
	"io"
	"net/url"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
)

// WriteYAML writes a file that loads to the same settings, once variables give the secrets, which it hides.
func (c Config) WriteYAML(out io.Writer) error {
	encoder := yaml.NewEncoder(out)
	encoder.SetIndent(2)
	if err := encoder.Encode(c.node()); err != nil {
		return err
	}
	return encoder.Close()
}

// WriteJSON writes the same as JSON, which loads too.
func (c Config) WriteJSON(out io.Writer) error {
	var tree map[string]any
	if err := c.node().Decode(&tree); err != nil {
		return err
	}
	return json.NewEncoder(out).Encode(tree)
}

func (c Config) node() *yaml.Node {
	defaults := reflect.ValueOf(defaultFile())
	top := file{HTTP: c.HTTP, Log: c.Log}
	if len(c.Pipelines) == 1 {
		top.Pipeline = c.Pipelines[0]
		return encode(reflect.ValueOf(top), defaults, "BINRELAY")
	}
	// Against zero defaults, the empty pipeline at the top is left out.
	root := encode(reflect.ValueOf(top), reflect.ValueOf(file{HTTP: defaultFile().HTTP, Log: defaultLog()}), "BINRELAY")
	list := &yaml.Node{Kind: yaml.SequenceNode}
	for _, pipeline := range c.Pipelines {
		list.Content = append(list.Content, encode(reflect.ValueOf(pipeline), reflect.ValueOf(defaultPipeline()), "BINRELAY"))
	}
	root.Content = append(root.Content, textNode("pipelines"), list)
	return root
}

// encode is the decoder's inverse. The library's encoder would write zeros that no file may give.
func encode(value, unset reflect.Value, variable string) *yaml.Node {
	if text, isText := textOf(value); isText {
		return textNode(text)
	}
	switch kind := value.Kind(); {
	case value.Type() == reflect.TypeFor[Secret]():
		return secretNode(value.String(), variable)
	case kind == reflect.Struct:
		return encodeSection(value, unset, variable)
	case kind == reflect.Slice:
		list := &yaml.Node{Kind: yaml.SequenceNode, Style: yaml.FlowStyle}
		for _, item := range value.Seq2() {
			node := encode(item, reflect.Zero(item.Type()), variable)
			list.Content = append(list.Content, node)
			if node.Kind == yaml.MappingNode {
				list.Style = 0
			}
		}
		return list
	case kind == reflect.Map:
		mapping := &yaml.Node{Kind: yaml.MappingNode}
		byName := func(a, b reflect.Value) int { return strings.Compare(a.String(), b.String()) }
		for _, key := range slices.SortedFunc(value.Seq(), byName) {
			member := value.MapIndex(key)
			mapping.Content = append(mapping.Content, textNode(key.String()), encode(member, reflect.Zero(member.Type()), variable))
		}
		return mapping
	case kind == reflect.String:
		return textNode(value.String())
	case kind == reflect.Bool:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: strconv.FormatBool(value.Bool())}
	default:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: strconv.FormatInt(value.Int(), 10)}
	}
}

// encodeSection leaves out what is empty both here and by default.
func encodeSection(section, unset reflect.Value, variable string) *yaml.Node {
	mapping := &yaml.Node{Kind: yaml.MappingNode}
	for _, field := range reflect.VisibleFields(section.Type()) {
		key, value, fallback := keyOf(field), section.FieldByIndex(field.Index), unset.FieldByIndex(field.Index)
		if key != "" && (!value.IsZero() || !fallback.IsZero()) {
			mapping.Content = append(mapping.Content, textNode(key), encode(value, fallback, variable+"_"+strings.ToUpper(key)))
		}
	}
	return mapping
}

// textOf writes the settings that have a syntax of their own. Size and Duration
// must not be TextMarshalers, for that would change the rules' fingerprint.
func textOf(value reflect.Value) (string, bool) {
	switch typed := value.Interface().(type) {
	case Secret:
		return "", false
	case Duration:
		return wholeUnits.ReplaceAllString(time.Duration(typed).String(), "$1$2"), true
	case Size:
		if typed > 0 && typed%(1<<20) == 0 {
			return fmt.Sprintf("%dMiB", typed>>20), true
		}
		return "", false
	case encoding.TextMarshaler:
		text, err := typed.MarshalText()
		return string(text), err == nil
	}
	return "", false
}

var (
	wholeUnits  = regexp.MustCompile(`(h)0m0s$|(m)0s$`)
	passwordKey = regexp.MustCompile(`(?i)(password=)[^&]*`)
)

func textNode(text string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: reference.ReplaceAllString(text, "$$$0")}
}

func secretNode(secret, variable string) *yaml.Node {
	shown := Secret(secret).String()
	address, err := url.Parse(secret)
	if secret == "" {
		shown = ""
	} else if err == nil && variable == "BINRELAY_REDIS_URL" && !strings.Contains(secret, "@") && address.Opaque == "" && address.Scheme != "" {
		shown = passwordKey.ReplaceAllString(secret, "$1"+shown)
	}
	node := textNode(shown)
	if shown != secret {
		node.LineComment = "hidden: give it here, or in " + variable
	}
	return node
}
