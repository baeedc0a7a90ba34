package config

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"binrelay/shared/config/properties"
)

const (
	canalServerFile   = "canal.properties"
	canalInstanceFile = "instance.properties"
)

// canalFolder is Canal's conf folder, or the folder of Maxwell's file, while it is read.
type canalFolder struct {
	// program is the one whose settings these are.
	program string
	path    string
	environ map[string]string
	unused  unused
	notices []string
	// given holds every key with a value, and read those that were asked for.
	given, read map[string]bool
	// toRocketMQ is true if canal.serverMode is rocketMQ, and false if it is kafka.
	toRocketMQ bool
}

// canalFolderOf returns the conf folder that a path stands for, if it does.
func canalFolderOf(path string) (folder string, isCanal bool) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return path, true
	}
	switch filepath.Base(path) {
	case canalServerFile:
		return filepath.Dir(path), true
	case canalInstanceFile:
		if exists(filepath.Join(filepath.Dir(path), canalServerFile)) && !exists(filepath.Join(filepath.Dir(path), "..", canalServerFile)) {
			return filepath.Dir(path), true
		}
		return filepath.Join(filepath.Dir(path), ".."), true
	}
	return "", false
}

// readCanal gives each destination as if it were a YAML file of its own.
func readCanal(path string, environ map[string]string, unused unused) (files []file, notices []string, err error) {
	folder := &canalFolder{program: "Canal", path: path, environ: environ, unused: unused, given: map[string]bool{}, read: map[string]bool{}}
	server, err := folder.keys(filepath.Join(path, canalServerFile), nil)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil, fmt.Errorf("%s has no %s; give -c Canal's conf folder, Maxwell's config.properties or a YAML file", path, canalServerFile)
	} else if err != nil {
		return nil, nil, err
	}
	common := server.common()
	names := server.destinations()
	if server.err != nil {
		return nil, nil, server.err
	}
	for _, name := range names {
		instance, err := folder.keys(folder.instanceFile(name, len(names)), server)
		if err != nil {
			return nil, nil, err
		}
		own := common
		own.Name = name
		instance.instance(&own.Pipeline)
		if instance.err != nil {
			return nil, nil, instance.err
		}
		files = append(files, own)
	}
	folder.noticeUnread()
	return files, folder.notices, nil
}

// instanceFile finds the file of one of so many destinations. People keep it beside
// canal.properties, and mount it into the destination's folder of Canal's container.
func (f *canalFolder) instanceFile(destination string, destinations int) string {
	own, beside := filepath.Join(f.path, destination, canalInstanceFile), filepath.Join(f.path, canalInstanceFile)
	switch {
	case !exists(beside):
	case destinations == 1 && !exists(own):
		f.notice("%s is taken for the file of the only destination, %s; copy Canal's meta.dat beside it, to go on from its position", beside, destination)
		return beside
	default:
		f.notice("%s is ignored, as in Canal; it is read only if there is one destination, and that has no file of its own", beside)
	}
	return own
}

func (f *canalFolder) notice(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(f.notices, text) {
		f.notices = append(f.notices, text)
	}
}

// keys reads a file. That of an instance overlays the server's, and may be absent.
func (f *canalFolder) keys(path string, server *canalKeys) (*canalKeys, error) {
	k := &canalKeys{canalFolder: f, file: path, entries: map[string]properties.Entry{}}
	text, err := readText(path)
	if err != nil && (server == nil || !errors.Is(err, fs.ErrNotExist)) {
		return nil, err
	}
	parse := properties.Parse
	if f.program == maxwellProgram {
		parse = properties.ParseUndotted
	}
	entries, notices, err := parse(path, text)
	if err != nil {
		return nil, err
	}
	f.notices = append(f.notices, notices...)
	for _, entry := range entries {
		// This is how Canal gave settings to its producer before 1.1.5.
		if setting, legacy := strings.CutPrefix(entry.Key, "canal.mq.properties."); legacy {
			entry.Key = "kafka." + setting
		}
		if server != nil && canalServerOnly.MatchString(entry.Key) {
			f.notice("%s: %s is ignored here, as in Canal; it counts only in %s", entry.Where, entry.Key, canalServerFile)
			continue
		}
		if earlier, twice := k.entries[entry.Key]; twice && earlier.Value != entry.Value {
			f.notice("%s: %s replaces the value at %s, as in %s", entry.Where, entry.Key, earlier.Where, f.program)
		}
		k.entries[entry.Key] = entry
	}
	if server != nil {
		own := k.entries
		k.entries = maps.Clone(server.entries)
		maps.Copy(k.entries, own)
	}
	for name, value := range f.environ {
		if strings.HasPrefix(name, "canal.") || isProducerKey(name) {
			k.entries[name] = properties.Entry{Key: name, Where: "the environment", Value: value, Meant: value, Literal: value}
		}
	}
	for key, entry := range k.entries {
		// A key without a dot is only there for ${…}, or is a stray piece of a secret.
		f.given[key] = f.given[key] || strings.Contains(key, ".") && strings.TrimSpace(entry.Value) != ""
	}
	return k, nil
}

// common reads what all destinations share.
func (k *canalKeys) common() file {
	common := defaultFile()
	switch mode := k.text("canal.serverMode"); strings.ToLower(mode) {
	case "":
		k.notice("%s does not set canal.serverMode; kafka is assumed", k.file)
	case "kafka":
	case "rocketmq":
		k.toRocketMQ = true
	default:
		k.failf("canal.serverMode", "is %q, but binrelay writes only to Kafka and RocketMQ; set it to kafka or rocketMQ once the consumers read from there", mode)
	}
	k.refuse()
	if port := k.number("canal.metrics.pull.port", 0, 65535); port > 0 {
		common.HTTP.Listen = Address("127.0.0.1:" + strconv.Itoa(int(port)))
	}
	if k.toRocketMQ {
		k.rocketMQ(&common.RocketMQ)
	} else {
		k.kafka(&common.Kafka)
	}
	common.Messages.Pack = true
	if !k.flag("canal.mq.flatMessage", true) {
		common.Messages.Format = CanalProtobuf
	}
	return common
}

var numberedNames = regexp.MustCompile(`^(.*)\{(\d{1,9})-(\d{1,9})\}$`)

func (k *canalKeys) destinations() []string {
	key := k.firstSet("canal.destinations.expr", "canal.destinations")
	var names []string
	for _, name := range splitList(k.text(key)) {
		numbered := numberedNames.FindStringSubmatch(name)
		if numbered == nil {
			names = append(names, name)
			continue
		}
		first, _ := strconv.Atoi(numbered[2]) // at most nine digits
		last, _ := strconv.Atoi(numbered[3])
		for n := first; n <= last && len(names) <= maxPipelines; n++ {
			names = append(names, numbered[1]+strconv.Itoa(n))
		}
	}
	if i := slices.IndexFunc(names, func(name string) bool { return !nameForm.MatchString(name) }); i >= 0 {
		k.failf(key, "%q must be 1 to 100 of letters, digits, '.', '_' and '-'", names[i])
	} else if len(names) > maxPipelines {
		k.failf(key, "names more than %d destinations", maxPipelines)
	}
	if k.flag("canal.auto.scan", true) && k.err == nil {
		names = k.withScanned(names)
	}
	if len(names) == 0 {
		k.failf("canal.destinations", "names no destination; list the folders that hold an %s", canalInstanceFile)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// withScanned adds every folder that Canal would start unasked.
func (k *canalKeys) withScanned(listed []string) []string {
	folders, err := os.ReadDir(k.path)
	k.fail("canal.auto.scan", err)
	var found []string
	for _, folder := range folders {
		if _, err := os.Stat(filepath.Join(k.path, folder.Name(), canalInstanceFile)); err != nil {
			continue
		}
		found = append(found, folder.Name())
		if len(listed) > 0 && !slices.Contains(listed, folder.Name()) {
			k.notice("the folder %q is not in canal.destinations, but is a pipeline, since canal.auto.scan starts it in Canal too", folder.Name())
		}
	}
	// Canal ships with this name in the list, and people rename only the folder.
	if len(found) > 0 && !slices.Contains(found, "example") && k.text("canal.instance.master.address") == "" {
		listed = slices.DeleteFunc(listed, func(name string) bool { return name == "example" })
	}
	return append(listed, found...)
}

func splitList(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r == ' ' || r == '\t' })
}
