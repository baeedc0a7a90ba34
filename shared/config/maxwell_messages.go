package config

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"binrelay/shared/config/internal/maxwellfilter"
	"binrelay/shared/format/maxwell"
	"binrelay/shared/rules"
)

// maxwellExtras are the keys that add a field to each message.
var maxwellExtras = []struct {
	key   string
	field maxwell.Extra
}{
	{"output_binlog_position", "position"}, {"output_gtid_position", "gtid"}, {"output_server_id", "server_id"},
	{"output_thread_id", "thread_id"}, {"output_primary_keys", "primary_key"}, {"output_primary_key_columns", "primary_key_columns"},
}

func (k maxwellKeys) messages(m *Messages) {
	m.Format = Maxwell
	for _, extra := range maxwellExtras {
		if k.truth(extra.key, false) {
			m.Maxwell.Include = append(m.Maxwell.Include, extra.field)
		}
	}
	k.choose("kafka_key_format", reflect.ValueOf(&m.Maxwell.Key))
	k.choose("kafka_partition_hash", reflect.ValueOf(&m.Maxwell.Hash))
	m.Maxwell.DDL = k.truth("output_ddl", false)
	if topic := k.text("ddl_kafka_topic"); m.Maxwell.DDL && topic != "" && topic != k.topic() {
		k.failf("ddl_kafka_topic", "binrelay sends DDL to its table's topic; remove the key once that topic's consumers accept DDL, or set output_ddl=false")
	}
	if m.DeadLetterTopic = k.text("dead_letter_topic"); m.DeadLetterTopic != "" {
		k.notice("%s: it gets binrelay's notice of a row that is too large, which has other fields than Maxwell's", k.where("dead_letter_topic"))
	}
}

// choose fills in a setting that has a closed list of values, if the key is set.
func (k maxwellKeys) choose(key string, setting reflect.Value) {
	if text := k.text(key); text != "" {
		k.fail(key, setScalar(setting.Elem(), text))
	}
}

func (k maxwellKeys) topic() string { return cmp.Or(k.text("kafka_topic"), "maxwell") }

// placement gives all tables one rule. Where a topic has Maxwell's messages, topics.previous
// also keeps to its reading of a column's case, and of two tables whose names give one topic.
func (k maxwellKeys) placement(p *Pipeline) {
	rule := rules.Rule{Tables: make(rules.Patterns, 1), Topic: strings.NewReplacer("%{database}", "{database}", "%{table}", "{table}").Replace(k.topic())}
	_ = rule.Tables[0].UnmarshalText([]byte(".*")) // it compiles
	if strings.Contains(rule.Topic, "%{type}") {
		k.failf("kafka_topic", "%%{type} would put a row's changes into several topics, and out of order; take it out once the consumers go by the field type")
	}
	k.fail("kafka_topic", rules.CheckTopic(strings.NewReplacer("%{database}", "d", "%{table}", "t").Replace(k.topic())))

	// The keys that begin with kafka_ are the earlier names.
	byKey, columnsKey := k.firstSet("kafka_partition_by", "producer_partition_by"), k.firstSet("kafka_partition_columns", "producer_partition_columns")
	fallbackKey, columns := k.firstSet("kafka_partition_by_fallback", "producer_partition_by_fallback"), splitList(k.text(columnsKey))
	if fallback := k.text(fallbackKey); k.text(byKey) == "column" {
		if len(columns) == 0 || fallback == "" {
			k.failf(byKey, "column needs %s and %s; add them", columnsKey, fallbackKey)
		}
		byKey, rule.Key, rule.MissingKey = fallbackKey, columns, rules.SkipMissing
	}
	k.choose(byKey, reflect.ValueOf(&p.Messages.Maxwell.PartitionBy))
	p.Topics.Previous = rules.Previous{Hash: p.Messages.Hash(), ExactCase: true, Rules: []rules.Rule{rule}}

	rule.DropColumns = append(rule.DropColumns, splitList(k.text("exclude_columns"))...)
	if slices.ContainsFunc(rule.DropColumns, func(column string) bool { return strings.HasPrefix(column, "/") }) {
		k.failf("exclude_columns", "a regular expression cannot be followed; list the columns by name")
	}
	p.Topics.Rules = []rules.Rule{rule}
}

// olderFilters are the keys that came before filter, in the order in which Maxwell made rules of them.
var olderFilters = []struct{ key, rule string }{
	{"blacklist_dbs", "blacklist: %.*"}, {"blacklist_tables", "blacklist: *.%"},
	{"include_dbs", "include: %.*"}, {"exclude_dbs", "exclude: %.*"}, {"include_tables", "include: *.%"}, {"exclude_tables", "exclude: *.%"},
}

func (k maxwellKeys) tables(ownDatabase string) rules.Tables {
	key, filter := "filter", k.raw("filter")
	var older []string
	for _, o := range olderFilters {
		names := splitList(k.text(o.key))
		switch {
		case len(names) == 0:
			continue
		case filter != "":
			k.notice("%s is ignored, as in Maxwell, since filter is set", k.where(o.key))
			continue
		case strings.HasPrefix(o.key, "include") && !slices.Contains(older, "exclude: *.*"):
			older = slices.Insert(older, 0, "exclude: *.*")
		}
		k.notice("%s is followed as by Maxwell 1.22; remove it if your Maxwell is so new that it ignores the key", k.where(o.key))
		for _, name := range names {
			key, older = o.key, append(older, strings.Replace(o.rule, "%", name, 1))
		}
	}
	tables, err := maxwellfilter.Read(cmp.Or(filter, strings.Join(older, ", ")))
	k.fail(key, err)
	tables = maxwellfilter.WithoutDatabase(tables, ownDatabase)
	tables.CaptureWorking = true // Maxwell sends the working tables of online schema changes like any other
	return tables
}
