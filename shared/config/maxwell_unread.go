package config

import (
	"maps"
	"regexp"
	"slices"
	"strings"
)

// maxwellSwitches change Maxwell's messages in a way that binrelay lacks, unless they have their default.
var maxwellSwitches = []struct {
	key    string
	unset  bool
	reason string
}{
	{"output_nulls", true, "binrelay always sends a NULL"},
	{"output_commit_info", true, "binrelay always sends xid and commit"},
	{"output_xoffset", true, "binrelay always sends xoffset"},
	{"output_schema_id", false, "the ids are those of Maxwell's own tables, which binrelay does not keep"},
	{"output_row_query", false, "binrelay does not send the statement that changed a row"},
	{"output_null_zerodates", false, "binrelay sends a zero date as it is stored"},
	{"output_push_timestamp", false, "binrelay sends no push_ts, but the Kafka record's timestamp says the same"},
}

// maxwellRefusals are the other keys that change what Maxwell does.
var maxwellRefusals = []struct{ key, harmless, remedy string }{
	{"output_naming_strategy", "none", "binrelay names fields as MySQL names the columns; remove the key once the consumers expect that"},
	{"encrypt", "none", "binrelay does not encrypt messages; remove the key, and use TLS, or hide columns with transforms"},
	{"javascript", "", "scripts cannot be run; remove the key, and filter or hide with transforms"},
	{"include_column_values", "", "it has no exact counterpart; remove the key, and filter the rows with where under transforms"},
	{"custom_producer.factory", "", noJava},
	{"custom_producer_factory", "", noJava},
	{"vitess", "false", "binrelay reads MySQL's binlog, and not Vitess's stream; give each shard's primary a pipeline"},
}

func (k maxwellKeys) refuseChanges() {
	for _, s := range maxwellSwitches {
		if k.truth(s.key, s.unset) != s.unset {
			k.failf(s.key, "%s; remove the key once the consumers allow for that", s.reason)
		}
	}
	for _, r := range maxwellRefusals {
		if value := k.text(r.key); value != "" && !strings.EqualFold(value, r.harmless) {
			k.failf(r.key, "%s", r.remedy)
		}
	}
}

// maxwellInert matches Maxwell's keys for tuning, for its own housekeeping and for other producers.
var maxwellInert = regexp.MustCompile(`^(` + strings.Join([]string{
	`kafka\..*|custom_producer[._].*`,
	`(metrics|http|rabbitmq|redis|pubsub|kinesis|sqs|sns|nats|bigquery|vitess|schema|replication)_.*`,
	`user|password|jdbc_options|gtid_mode|replica_server_id|master_recovery|max_schemas|bootstrapper|ignore_missing_schema|binlog_heartbeat`,
	`producer_ack_timeout|ignore_producer_error|buffer_memory_usage|binlog_event_queue_size|ha|jgroups_config|raft_member_id`,
	`secret_key|output_file|ddl_pubsub_topic|kafka_version|daemon`,
	// Maxwell takes these only from its command line.
	`init_position|replay|recapture_schema`,
}, "|") + `)$`)

// noticeUnread names the keys that no setting was made of.
func (k maxwellKeys) noticeUnread() {
	var inert, unknown []string
	known := slices.DeleteFunc(slices.Sorted(maps.Keys(k.read)), func(key string) bool { return !k.read[key] })
	for _, key := range slices.Sorted(maps.Keys(k.entries)) {
		if k.read[key] || strings.TrimSpace(k.entries[key].Value) == "" {
			continue
		}
		switch nearest, distance := Nearest(key, known); {
		case maxwellInert.MatchString(key):
			inert = append(inert, key)
		case distance <= typoDistance:
			k.notice("%s is unknown to Maxwell too, and is ignored; did you mean %s?", k.where(key), nearest)
		case strings.HasPrefix(key, "output_") || strings.HasPrefix(key, "kafka_") || strings.HasPrefix(key, "producer_"):
			k.failf(key, "is unknown, and may change the messages of a newer Maxwell; remove it if the consumers can do without it")
		default:
			unknown = append(unknown, key)
		}
	}
	if len(unknown) > 0 {
		k.notice("ignored, since they are not known as Maxwell's: %s", strings.Join(unknown, ", "))
	}
	if len(inert) > 0 {
		k.notice("ignored, since binrelay has no use for them, and none weakens its delivery: %s", strings.Join(inert, ", "))
	}
}
