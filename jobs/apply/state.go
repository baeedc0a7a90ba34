package apply

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"

	"github.com/go-mysql-org/go-mysql/mysql"

	"binrelay/shared/change"
	"binrelay/shared/database"
)

// state is how far the target has come. It is stored in the target, in the transactions that write the rows.
type state struct {
	offsets map[partition]offset
	// applied has the last sequence number by source table, so that a message which
	// comes twice, as in a topic that the auditor has copied, is applied once.
	applied map[change.TableName]uint64
	// altering describes, by source table, an ALTER that was begun and may or may not have been done.
	altering map[change.TableName]string
}

type partition struct {
	topic  string
	number int32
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
func (s *session) openState() (err error) {
	s.stored, err = s.stateOf(s.pipeline.Name)
	if code := refusedWith(err); code == mysql.ER_NO_SUCH_TABLE || code == mysql.ER_BAD_DB_ERROR {
		err = s.createDatabase(s.settings.StateDatabase)
		for name, form := range map[string]string{offsetsTable: offsetsForm, tablesTable: tablesForm} {
			if err == nil {
				err = s.conn.run("CREATE TABLE IF NOT EXISTS " + s.stateTable(name) + form)
			}
		}
		if err == nil {
			s.stored, err = s.stateOf(s.pipeline.Name)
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

func (s *session) stateOf(pipeline string) (state, error) {
	loaded := state{map[partition]offset{}, map[change.TableName]uint64{}, map[change.TableName]string{}}
	offsets, err := s.conn.query("SELECT topic, topic_partition, topic_id, next_offset FROM "+s.stateTable(offsetsTable)+" WHERE pipeline = ?", pipeline)
	if err != nil {
		return loaded, err
	}
	// The columns' types let only numbers in.
	for _, row := range offsets {
		number, _ := strconv.ParseInt(row[1], 10, 32)
		next, _ := strconv.ParseInt(row[3], 10, 64)
		loaded.offsets[partition{row[0], int32(number)}] = offset{row[2], next}
	}
	tables, err := s.conn.query("SELECT source_database, source_table, seq, altering FROM "+s.stateTable(tablesTable)+" WHERE pipeline = ?", pipeline)
	for _, row := range tables {
		name := change.TableName{Database: row[0], Table: row[1]}
		loaded.applied[name], _ = strconv.ParseUint(row[2], 10, 64)
		loaded.altering[name] = row[3]
	}
	return loaded, err
}

func (s *session) storeOffsets(moved map[partition]offset) error {
	var rows [][]any
	for at, to := range moved {
		rows = append(rows, []any{s.pipeline.Name, at.topic, at.number, to.topicID, to.next})
	}
	return s.storeRows(offsetsTable, "pipeline, topic, topic_partition, topic_id, next_offset", rows)
}

// storeRows takes rows of five columns.
func (s *session) storeRows(table, columns string, rows [][]any) error {
	statement := template{head: "REPLACE INTO " + s.stateTable(table) + " (" + columns + ") VALUES ", row: "(?, ?, ?, ?, ?)", separator: ", "}
	for len(rows) > 0 {
		count := powerOfFour(min(len(rows), statementRows))
		if err := s.conn.write(statement.sql(count), slices.Concat(rows[:count]...)); err != nil {
			return err
		}
		rows = rows[count:]
	}
	return nil
}

func (s *session) forgetOffset(at partition) error {
	delete(s.stored.offsets, at)
	delete(s.cursors, at)
	return s.conn.write("DELETE FROM "+s.stateTable(offsetsTable)+" WHERE pipeline = ? AND topic = ? AND topic_partition = ?",
		[]any{s.pipeline.Name, at.topic, at.number})
}

// storeTables stores how far the tables have come, and the note of an ALTER that is begun on them, or "".
func (s *session) storeTables(reached map[change.TableName]uint64, altering string) error {
	var rows [][]any
	for name, seq := range reached {
		s.stored.applied[name], s.stored.altering[name] = seq, altering
		rows = append(rows, []any{s.pipeline.Name, name.Database, name.Table, seq, altering})
	}
	return s.storeRows(tablesTable, "pipeline, source_database, source_table, seq, altering", rows)
}

func (s *session) storeTable(name change.TableName, seq uint64, altering string) error {
	return s.storeTables(map[change.TableName]uint64{name: seq}, altering)
}

// A note is a row of applied_tables with an empty database, which records a fact other than a table's progress.
// Its name begins with one of these kinds. The names are stored, so they must not change.
const (
	// moveNote says that a move of the checkpoint was passed.
	moveNote = "move"
	// formerNote says that another pipeline is a former name of this pipeline, and otherNote that it is not.
	formerNote, otherNote = "former", "other"
	// metNote says that a former name was found. formerNote follows once the break after that name's messages is passed.
	metNote = "met"
	// lateNote has the sequence number up to which a table's messages were gone before they were read, or 0.
	lateNote = "late"
	// begunNote says that a table has been watched for triggers since its first message.
	begunNote = "begun"
	// currentNote has a time, in seconds since the epoch, before which all that was sent is applied.
	currentNote = "current"
	// originNote has the catalog.View.Origin of the pipeline that has filled the target.
	originNote = "origin"
)

func noteOn(kind, subject string) change.TableName {
	const longest = 200
	if len(subject) > longest {
		subject = fmt.Sprintf("%x", sha256.Sum256([]byte(subject)))
	}
	return change.TableName{Table: kind + " " + subject}
}

func tableNote(kind string, source change.TableName) change.TableName {
	return noteOn(kind, database.QuoteTable(source))
}

func isNote(name change.TableName) bool { return name.Database == "" }

func (s *session) hasNote(note change.TableName) bool {
	_, stored := s.stored.applied[note]
	_, pending := s.pending.reached[note]
	return stored || pending
}
