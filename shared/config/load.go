package config

import (
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

const maxPipelines = 1000

// file is the layout of a configuration file. Each of Pipelines overlays the
// settings at the top level.
type file struct {
	Pipeline
	HTTP      HTTP        `yaml:"http"`
	Log       Log         `yaml:"log"`
	Pipelines []yaml.Node `yaml:"pipelines"`
}

func defaultFile() file {
	return file{Pipeline: defaultPipeline(), HTTP: HTTP{Listen: "127.0.0.1:11112"}, Log: defaultLog()}
}

// Load reads the YAML file or Canal's conf folder at path, if there is a path, and
// then applies the BINRELAY_ variables of environ, which is in the form of os.Environ.
func Load(path string, environ []string) (config Config, err error) {
	d := newDecoder(path, environ)
	var files []file
	folder, isCanal := canalFolderOf(path)
	if isCanal {
		files, config.Notices, err = readCanal(folder, d.environ)
	} else {
		files, err = d.readYAML()
	}
	if err != nil {
		return Config{}, err
	}
	names := map[string]bool{}
	for i, own := range files {
		if err := d.applyEnvironment(reflect.ValueOf(&own).Elem()); err != nil {
			return Config{}, err
		}
		switch err := own.validate(); {
		case err != nil && isCanal:
			return Config{}, fmt.Errorf("destination %q: %w", files[i].Name, err)
		case err != nil && len(own.Pipelines) > 0:
			return Config{}, fmt.Errorf("pipelines[%d]: %w", i, err)
		case err != nil:
			return Config{}, err
		case names[own.Name]:
			return Config{}, fmt.Errorf("two pipelines are named %q; give each its own name, and leave BINRELAY_NAME unset", own.Name)
		}
		names[own.Name] = true
		config.HTTP, config.Log, config.Pipelines = own.HTTP, own.Log, append(config.Pipelines, own.Pipeline)
	}
	return config, nil
}

// readYAML gives each pipeline as if it were a file of its own.
func (d *decoder) readYAML() ([]file, error) {
	top := defaultFile()
	if d.path != "" {
		root, err := parseFile(d.path)
		if err != nil {
			return nil, err
		}
		if err := d.decode(root, reflect.ValueOf(&top).Elem(), ""); err != nil {
			return nil, err
		}
	}
	if len(top.Pipelines) > maxPipelines {
		return nil, fmt.Errorf("%s: pipelines lists more than %d", d.path, maxPipelines)
	}
	files := slices.Repeat([]file{top}, max(1, len(top.Pipelines)))
	for i := range top.Pipelines {
		if err := d.decode(&top.Pipelines[i], reflect.ValueOf(&files[i].Pipeline).Elem(), fmt.Sprintf("pipelines[%d]", i)); err != nil {
			return nil, err
		}
	}
	return files, nil
}

func parseFile(path string) (*yaml.Node, error) {
	text, err := readText(path)
	if err != nil {
		return nil, fmt.Errorf("read the configuration that -c names: %w", err)
	}
	var document yaml.Node
	documents := yaml.NewDecoder(strings.NewReader(text))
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
