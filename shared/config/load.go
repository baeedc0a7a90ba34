package config

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"

	"binrelay/shared/rules"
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

// Load reads the YAML file, Canal's conf folder or Maxwell's file at path, if there is a
// path, and then applies the BINRELAY_ variables of environ, which is in the form of os.Environ.
func Load(path string, environ []string) (config Config, err error) {
	return LoadWithout(path, environ, nil)
}

// LoadWithout is Load for a process that has no use for some sections or keys, such as mysql or
// registry.token. They are not read, so the variables and files that they name need not exist.
func LoadWithout(path string, environ, keys []string) (config Config, err error) {
	d := newDecoder(path, environ)
	for _, key := range keys {
		d.unused = append(d.unused, variableOf(key))
	}
	var files []file
	folder, isCanal := canalFolderOf(path)
	switch maxwells, isMaxwell := maxwellFileOf(path); {
	case isMaxwell:
		isCanal = false
		files, d.notices, err = readMaxwell(maxwells, d.environ, d.unused)
	case isCanal:
		files, d.notices, err = readCanal(folder, d.environ, d.unused)
	default:
		files, err = d.readYAML()
	}
	if err != nil {
		return Config{}, err
	}
	config.Notices = d.notices
	names := map[string]bool{}
	for i, own := range files {
		if err := d.applyEnvironment(reflect.ValueOf(&own).Elem()); err != nil {
			return Config{}, err
		}
		// A variable's style is for dynamicTopic. Canal never rewrites a destination's only topic.
		if isCanal && files[i].Topics.Style == rules.Dotted {
			own.Topics.Style = rules.Dotted
		}
		own.fitQueue(d.lines["messages.max_bytes"]+d.lines[fmt.Sprintf("pipelines[%d].messages.max_bytes", i)] > 0 || d.environ["BINRELAY_MESSAGES_MAX_BYTES"] != "")
		own.Messages.registry = own.Registry
		switch err := own.validate(); {
		case err != nil && isCanal:
			return Config{}, fmt.Errorf("destination %q: %w", files[i].Name, err)
		case err != nil && len(own.Pipelines) > 0:
			return Config{}, fmt.Errorf("pipelines[%d]: %w", i, d.placed(err, i))
		case err != nil:
			return Config{}, d.placed(err, i)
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
		if err := d.decodeFile(&top); err != nil {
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

func (d *decoder) decodeFile(top *file) error {
	text, err := readText(d.path)
	if err != nil {
		return fmt.Errorf("read the configuration that -c names: %w", err)
	}
	root, err := parseYAML(d.path, text)
	if err != nil {
		return err
	}
	if root == nil || isNull(root) {
		d.notices = append(d.notices, d.path+" sets nothing, so only variables and defaults count")
		return nil
	}
	if err := d.decode(root, reflect.ValueOf(top).Elem(), ""); err != nil {
		return withLikelyCause(err, text)
	}
	return nil
}

// placed adds the file and line to an error that begins with a key, if the file has given that key.
func (d *decoder) placed(err error, pipeline int) error {
	key, _, _ := strings.Cut(err.Error(), " ")
	key = strings.TrimSuffix(key, ":")
	if _, overridden := d.environ[variableOf(key)]; overridden {
		return err
	}
	for ; key != ""; key = key[:max(0, strings.LastIndexByte(key, '.'))] {
		if line := cmp.Or(d.lines[fmt.Sprintf("pipelines[%d].%s", pipeline, key)], d.lines[key]); line > 0 {
			return fmt.Errorf("%s:%d: %w", d.path, line, err)
		}
	}
	return err
}

const maxFileBytes = 1 << 20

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

// readText turns UTF-16, which Windows' editors and shells write, into UTF-8.
func readText(path string) (string, error) {
	raw, err := readFile(path)
	text := string(raw)
	if strings.HasPrefix(text, "\xff\xfe") || strings.HasPrefix(text, "\xfe\xff") {
		text, err = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewDecoder().String(text)
	}
	if before, _, found := strings.Cut(text, "\x00"); found {
		return "", fmt.Errorf("%s:%d: holds a NUL, so it is no text or is UTF-16 without a byte-order mark; save it as UTF-8", path, 1+strings.Count(before, "\n"))
	}
	return text, err
}
