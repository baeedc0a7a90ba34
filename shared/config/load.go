package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"strings"

	"go.yaml.in/yaml/v3"
)

const maxFileBytes = 1 << 20

// file is the layout of a configuration file. Each of Pipelines overlays the
// settings at the top level.
type file struct {
	Pipeline
	HTTP      HTTP        `yaml:"http"`
	Log       Log         `yaml:"log"`
	Pipelines []yaml.Node `yaml:"pipelines"`
}

// Load reads the YAML file at path, if there is a path, and then applies the
// BINRELAY_ variables of environ, which is in the form of os.Environ.
func Load(path string, environ []string) (Config, error) {
	d := newDecoder(path, environ)
	top := file{Pipeline: defaultPipeline(), HTTP: HTTP{Listen: "127.0.0.1:11112"}, Log: defaultLog()}
	if path != "" {
		root, err := parseFile(path)
		if err != nil {
			return Config{}, err
		}
		if err := d.decode(root, reflect.ValueOf(&top).Elem(), ""); err != nil {
			return Config{}, err
		}
	}
	overlays := top.Pipelines
	if len(overlays) == 0 {
		overlays = []yaml.Node{{Kind: yaml.MappingNode}}
	}
	var config Config
	names := map[string]bool{}
	for i := range overlays {
		own, err := d.overlay(top, &overlays[i], i)
		if err != nil {
			return Config{}, err
		}
		if names[own.Name] {
			return Config{}, fmt.Errorf("two pipelines are named %q; give each its own name, and leave BINRELAY_NAME unset", own.Name)
		}
		names[own.Name] = true
		config.HTTP, config.Log, config.Pipelines = own.HTTP, own.Log, append(config.Pipelines, own.Pipeline)
	}
	return config, nil
}

func (d *decoder) overlay(top file, node *yaml.Node, index int) (file, error) {
	if err := d.decode(node, reflect.ValueOf(&top.Pipeline).Elem(), fmt.Sprintf("pipelines[%d]", index)); err != nil {
		return file{}, err
	}
	if err := d.applyEnvironment(reflect.ValueOf(&top).Elem()); err != nil {
		return file{}, err
	}
	err := top.validate()
	if err != nil && len(top.Pipelines) > 0 {
		err = fmt.Errorf("pipelines[%d]: %w", index, err)
	}
	return top, err
}

func parseFile(path string) (*yaml.Node, error) {
	text, err := readFile(path)
	if err != nil {
		return nil, fmt.Errorf("read the configuration that -c names: %w", err)
	}
	var document yaml.Node
	documents := yaml.NewDecoder(bytes.NewReader(text))
	switch err := documents.Decode(&document); {
	case errors.Is(err, io.EOF):
		return &yaml.Node{Kind: yaml.MappingNode}, nil
	case err != nil && strings.Contains(err.Error(), "unknown anchor"):
		// The parser's text would quote the value, which may be a password.
		return nil, fmt.Errorf("%s: a value begins with *, which YAML reads as an alias; put it in single quotes", path)
	case err != nil:
		return nil, fmt.Errorf("%s: %w; indent with spaces, and put patterns and passwords in single quotes", path, err)
	}
	var second yaml.Node
	if err := documents.Decode(&second); !errors.Is(err, io.EOF) && (err != nil || !isNull(second.Content[0])) {
		return nil, fmt.Errorf("%s: holds more than one YAML document; list several pipelines under the key pipelines", path)
	}
	return document.Content[0], nil
}

func readFile(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	text, err := io.ReadAll(io.LimitReader(f, maxFileBytes+1))
	if len(text) > maxFileBytes {
		return nil, fmt.Errorf("%s is larger than the limit of 1 MiB", path)
	}
	return text, err
}
