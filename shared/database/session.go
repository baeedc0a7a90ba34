package database

import (
	"maps"
	"slices"
	"strings"
)

// A session begins with the server's global settings, and with whatever init_connect
// has done. These lists override each setting that could cut a result short, change
// its content or refuse a query. Only time_zone stays: the relay must learn it.

// commonSettings are known to every server.
const commonSettings = "NAMES utf8mb4, sql_mode = '', sql_quote_show_create = 1, lc_messages = 'en_US', " +
	"sql_select_limit = 18446744073709551615, max_join_size = 18446744073709551615, sql_big_selects = 1, " +
	"sql_safe_updates = 0, sql_auto_is_null = 0, sql_buffer_result = 0, group_concat_max_len = 1048576, " +
	"autocommit = 1, completion_type = 'NO_CHAIN', lock_wait_timeout = 60, wait_timeout = 28800, net_read_timeout = 60, " +
	// A key of 3072 bytes must be sorted by all of them, and the buffer must hold 15 such keys.
	"max_sort_length = 8192, sort_buffer_size = CAST(GREATEST(@@sort_buffer_size, 2097152) AS UNSIGNED), " +
	// We stop reading while Kafka is slow, and the server must not hang up for that.
	"net_write_timeout = 3600" +
	// These must be lifted before any query. MariaDB takes the first for a comment, and MySQL the second.
	" /*!50708 , max_execution_time = 0 */ /*M! , max_statement_time = 0 */"

// otherSettings are known to only some servers. Each value is written as SHOW VARIABLES prints it.
var otherSettings = map[string]string{
	"transaction_isolation": "REPEATABLE-READ",
	"tx_isolation":          "REPEATABLE-READ",
	"query_cache_type":      "OFF",

	// MySQL 8
	"show_gipk_in_create_table_and_information_schema": "ON",
	"information_schema_stats_expiry":                  "0",
	"use_secondary_engine":                             "OFF",

	// MariaDB
	"system_versioning_asof":            "DEFAULT",
	"skip_replication":                  "OFF",
	"sql_if_exists":                     "OFF",
	"idle_transaction_timeout":          "0",
	"idle_readonly_transaction_timeout": "0",
	"idle_write_transaction_timeout":    "0",
	"wsrep_dirty_reads":                 "OFF",
}

// standardise makes the session behave alike on every server.
func (c *Conn) standardise() error {
	if _, err := c.Execute("SET " + commonSettings); err != nil {
		return err
	}
	// init_connect may have left a transaction open.
	if c.IsInTransaction() {
		if err := c.Commit(); err != nil {
			return err
		}
	}
	names := strings.Join(slices.Sorted(maps.Keys(otherSettings)), "', '")
	known, err := c.Query("SHOW SESSION VARIABLES WHERE Variable_name IN ('old_mode', '" + names + "')")
	var changes []string
	for _, row := range known {
		if wanted := wantedValue(row[0], row[1]); wanted != row[1] {
			changes = append(changes, row[0]+" = "+literal(wanted))
		}
	}
	if len(changes) > 0 {
		_, err = c.Execute("SET " + strings.Join(changes, ", "))
	}
	return err
}

func wantedValue(name, current string) string {
	// MariaDB's one default flag only says what "utf8" stands for. The others change results.
	const harmless = "UTF8_IS_UTF8MB3"
	if name == "old_mode" && strings.Contains(current, harmless) {
		return harmless
	}
	return otherSettings[name]
}

func literal(value string) string {
	if value == "0" || value == "DEFAULT" {
		return value
	}
	return "'" + value + "'"
}
