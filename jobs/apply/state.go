package apply

import (
	"fmt"
	"strconv"

	"github.com/go-mysql-org/go-mysql/mysql"

	"binrelay/shared/change"
	"binrelay/shared/database"
)

// state is how far the target has come. It is stored in the target, in the transactions that write the rows.
type state struct {
	offsets map[place]offset
	// applied holds the last sequence number by source table, so that a message which
	// comes twice, as in a topic that the auditor has copied, is applied once.
	applied map[change.TableName]uint64
	// altering holds, by source table, the ALTER that was begun and may have ended.
	altering map[change.TableName]string
}

// place is a partition.
type place struct {
	topic     string
	partition int32
}

type offset struct {
	topicID string
	next    int64
}

// The state's tables, whose form is frozen.
const (
	offsetsTable = "applied_offsets"
	offsetsForm  = `(pipeline varbinary(100) NOT NULL, topic varbinary(249) NOT NULL, topic_partition int NOT NULL,
		topic_id varbinary(32) NOT NULL, next_offset bigint NOT NULL, PRIMARY KEY (pipeline, topic, topic_partition)) ENGINE=InnoDB`
	tablesTable = "applied_tables"
	tablesForm  = `(pipeline varbinary(100) NOT NULL, source_database varbinary(256) NOT NULL, source_table varbinary(256) NOT NULL,
		seq bigint unsigned NOT NULL, altering varbinary(100) NOT NULL, PRIMARY KEY (pipeline, source_database, source_table)) ENGINE=InnoDB`
)

func (s *session) stateTable(name string) string {
	return database.QuoteTable(change.TableName{Database: s.settings.StateDatabase, Table: name})
}

// openState creates the tables only where they are missing, so a user without CREATE can do with ones that were made for it.
func (s *session) openState() error {
	err := s.loadState()
	if code := refusedWith(err); code == mysql.ER_NO_SUCH_TABLE || code == mysql.ER_BAD_DB_ERROR {
		err = s.createDatabase(s.settings.StateDatabase)
		for name, form := range map[string]string{offsetsTable: offsetsForm, tablesTable: tablesForm} {
			if err == nil {
				err = s.conn.run("CREATE TABLE IF NOT EXISTS " + s.stateTable(name) + form)
			}
		}
		if err == nil {
			err = s.loadState()
		}
	}
	if refusedWith(err) != 0 {
		return fmt.Errorf("keep offsets in database %q: %w; grant apply.user CREATE, SELECT, INSERT and DELETE there, or set apply.state_database",
			s.settings.StateDatabase, err)
	}
	return err
}

func (s *session) createDatabase(name string) error {
	found, err := s.conn.query("SELECT schema_name FROM information_schema.schemata WHERE schema_name = ?", name)
	if err != nil || len(found) == 1 && found[0][0] == name {
		return err
	}
	return s.conn.run("CREATE DATABASE IF NOT EXISTS " + database.Quote(name) + " CHARACTER SET utf8mb4")
}

func (s *session) loadState() error {
	s.stored = state{map[place]offset{}, map[change.TableName]uint64{}, map[change.TableName]string{}}
	offsets, err := s.conn.query("SELECT topic, topic_partition, topic_id, next_offset FROM "+s.stateTable(offsetsTable)+" WHERE pipeline = ?", s.pipeline.Name)
	if err != nil {
		return err
	}
	// The columns' types let only numbers in.
	for _, row := range offsets {
		partition, _ := strconv.ParseInt(row[1], 10, 32)
		next, _ := strconv.ParseInt(row[3], 10, 64)
		s.stored.offsets[place{row[0], int32(partition)}] = offset{row[2], next}
	}
	tables, err := s.conn.query("SELECT source_database, source_table, seq, altering FROM "+s.stateTable(tablesTable)+" WHERE pipeline = ?", s.pipeline.Name)
	for _, row := range tables {
		name := change.TableName{Database: row[0], Table: row[1]}
		s.stored.applied[name], _ = strconv.ParseUint(row[2], 10, 64)
		s.stored.altering[name] = row[3]
	}
	return err
}

func (s *session) storeOffset(at place, to offset) error {
	return s.conn.write("REPLACE INTO "+s.stateTable(offsetsTable)+" (pipeline, topic, topic_partition, topic_id, next_offset) VALUES (?, ?, ?, ?, ?)",
		[]any{s.pipeline.Name, at.topic, at.partition, to.topicID, to.next})
}

func (s *session) forgetOffset(at place) error {
	delete(s.stored.offsets, at)
	delete(s.cursors, at)
	return s.conn.write("DELETE FROM "+s.stateTable(offsetsTable)+" WHERE pipeline = ? AND topic = ? AND topic_partition = ?",
		[]any{s.pipeline.Name, at.topic, at.partition})
}

func (s *session) storeTable(name change.TableName, seq uint64, altering string) error {
	s.stored.applied[name], s.stored.altering[name] = seq, altering
	return s.conn.write("REPLACE INTO "+s.stateTable(tablesTable)+" (pipeline, source_database, source_table, seq, altering) VALUES (?, ?, ?, ?, ?)",
		[]any{s.pipeline.Name, name.Database, name.Table, seq, altering})
}
