package formats

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"binrelay/tests/rig"
)

// facts are all that a message says of one change, by JSON path, with its partition, key and headers.
type facts map[string]string

// factsOf names each change by its topic, kind and row.
func factsOf(t *testing.T, records []rig.Record, prefix string) map[string]facts {
	t.Helper()
	var packets []string
	if len(records) > 0 && !bytes.HasPrefix(records[0].Value, []byte("{")) {
		packets = throughJava(t, "canal-client", "CanalReader", records)
	}
	changes := map[string]facts{}
	for i, record := range records {
		items := rowsOf(gjson.ParseBytes(record.Value))
		if packets != nil {
			items = gjson.Parse(packets[i]).Array()
		}
		for _, item := range items {
			f := facts{"partition": fmt.Sprint(record.Partition), "key": string(record.Key)}
			for name, value := range record.Headers {
				f["header "+name] = value
			}
			f.add("", item)
			if packets != nil { // whose fields have no order
				maps.DeleteFunc(f, func(path, _ string) bool { return strings.HasPrefix(path, "members of") })
			}
			if record.Key == nil && item.Get("op").Exists() { // which Kafka's client places by chance
				delete(f, "partition")
			}
			kind := cmp.Or(item.Get("[type,op,change.eventType].0").Str, "tombstone")
			id := cmp.Or(item.Get("[data.id,after.id.value,before.id.value,after.id,before.id].0").String(), gjson.GetBytes(record.Key, "id").Raw, "-")
			name := strings.TrimPrefix(record.Topic, prefix) + " " + kind + " " + id
			for changes[name] != nil {
				name += "+"
			}
			changes[name] = f
		}
	}
	return changes
}

// rowsOf makes a message of each row that Canal has packed.
func rowsOf(message gjson.Result) (items []gjson.Result) {
	if !message.Get("data").IsArray() {
		return []gjson.Result{message}
	}
	data, old := message.Get("data"), message.Get("old")
	for i, row := range data.Array() {
		one := strings.NewReplacer(`"data":`+data.Raw, `"data":`+row.Raw, `"old":`+old.Raw, `"old":`+cmp.Or(old.Get(strconv.Itoa(i)).Raw, "null"))
		items = append(items, gjson.Parse(one.Replace(message.Raw)))
	}
	return items
}

// add takes strings unescaped, and numbers as they are written.
func (f facts) add(path string, value gjson.Result) {
	switch {
	case value.IsObject():
		var names []string
		value.ForEach(func(name, member gjson.Result) bool {
			f.add(strings.TrimPrefix(path+"."+name.Str, "."), member)
			names = append(names, name.Str)
			return true
		})
		f["members of "+cmp.Or(path, "the message")] = strings.Join(names, ",")
	case value.IsArray():
		f[path] = fmt.Sprint(len(value.Array()), " items")
		for i, item := range value.Array() {
			f.add(fmt.Sprint(path, ".", i), item)
		}
	case value.Type == gjson.String:
		f[path] = strconv.Quote(value.Str)
	default:
		f[path] = value.Raw
	}
}

var (
	// varying are the paths of which only the presence counts.
	varying = regexp.MustCompile(`^(id|(source\.)?ts_[mun]s|header binrelay\.(seq|pipeline)|change\.tableId|header __debezium\.context\..*|header\.curtGtid.*)$`)
	unique  = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|"ddl":\d+`)
)

// differences lists each once. One that every change has is not repeated for each.
func differences(theirs, ours map[string]facts) []string {
	where := map[string][]string{}
	for _, name := range unionOfKeys(theirs, ours) {
		a, b := theirs[name], ours[name]
		if a == nil || b == nil {
			only := map[bool]string{true: "only ours", false: "only theirs"}[a == nil]
			where[only] = append(where[only], name)
			continue
		}
		for _, path := range unionOfKeys(a, b) {
			if x, y := steady(path, a), steady(path, b); x != y {
				difference := fmt.Sprintf("%s: %s -> %s", path, x, y)
				where[difference] = append(where[difference], name)
			}
		}
	}
	var lines []string
	for difference, names := range where {
		if len(names) > 12 {
			names = []string{"many"}
		}
		lines = append(lines, difference+" ("+strings.Join(names, ", ")+")")
	}
	slices.Sort(lines)
	return lines
}

func steady(path string, f facts) string {
	switch value := f[path]; {
	case value == "":
		return "none"
	case varying.MatchString(path), path == "ts" && f["es"] != "":
		return "any"
	case path == "key":
		return unique.ReplaceAllString(value, "UNIQUE")
	default:
		return value
	}
}

func unionOfKeys[V any](a, b map[string]V) []string {
	both := maps.Clone(a)
	maps.Copy(both, b)
	return slices.Sorted(maps.Keys(both))
}
