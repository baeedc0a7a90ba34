package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"binrelay/shared/change"
	"binrelay/shared/rules"
)

// Applier names the second MySQL that `binrelay apply` keeps in step.
type Applier struct {
	Address  Address `yaml:"address,omitempty"`
	User     string  `yaml:"user"`
	Password Secret  `yaml:"password"`
	TLS      TLS     `yaml:"tls"`
	// Timeout is how long the target may stay silent, unless it is seen to work on a statement.
	Timeout Duration `yaml:"timeout"`
	// Listen, if set, serves health and metrics. It is not http.listen, which a relay on the same machine uses.
	Listen Address `yaml:"listen,omitempty"`
	// Tables copies every captured table under its own name if it is empty.
	Tables []Mapping `yaml:"tables"`
	// StateDatabase is where the target keeps the offsets.
	StateDatabase string `yaml:"state_database"`
	// Group is the Kafka group that mirrors them, by default binrelay.<name>.apply.
	Group     string `yaml:"group"`
	BatchRows int    `yaml:"batch_rows"`

	DDL OnDDL `yaml:"ddl"`
	// SkipDDL lists, by binrelay.seq, the statements that were dealt with by hand.
	SkipDDL      []int64      `yaml:"skip_ddl"`
	Conflicts    OnConflict   `yaml:"conflicts"`
	RepeatedHour RepeatedHour `yaml:"repeated_hour"`
	// AcceptLostMessages goes on past changes that were skipped, dead-lettered, or deleted before they were applied.
	AcceptLostMessages bool `yaml:"accept_lost_messages"`
	// AcceptLossyColumns writes columns of which the message format cannot carry, or the target cannot keep, every value.
	AcceptLossyColumns bool `yaml:"accept_lossy_columns"`
	// AcceptTriggers writes to tables whose triggers can change what is written.
	AcceptTriggers bool `yaml:"accept_triggers"`
	// SkipRepeats lists the messages that repeat earlier ones since the checkpoint was moved back.
	SkipRepeats []Repeats `yaml:"skip_repeats"`
	// FormerNames and ForeignPipelines settle what another pipeline in the topics is, where its marks do not tell.
	FormerNames      []string `yaml:"former_names"`
	ForeignPipelines []string `yaml:"foreign_pipelines"`
}

// Repeats is a range of binrelay.seq that the target has already.
type Repeats struct {
	After   int64 `yaml:"after"`
	Through int64 `yaml:"through"`
	// Tables is all of them if it is empty.
	Tables rules.Patterns `yaml:"tables"`
}

// Concerns reports whether the range is one of the source table's.
func (r Repeats) Concerns(source change.TableName) bool {
	return len(r.Tables) == 0 || r.Tables.Match(source.String())
}

// Mapping sends some of the source's tables to tables of the target.
type Mapping struct {
	From rules.Patterns `yaml:"from"`
	// To is database.table, and may use {database} and {table}.
	To            string            `yaml:"to"`
	RenameColumns map[string]string `yaml:"rename_columns"`
	DropColumns   []string          `yaml:"drop_columns"`
}

// Target names the table that takes a source table's rows.
func (m Mapping) Target(source change.TableName) change.TableName {
	if m.To == "" {
		return source
	}
	fill := strings.NewReplacer("{database}", source.Database, "{table}", source.Table)
	database, table, _ := strings.Cut(m.To, ".")
	return change.TableName{Database: fill.Replace(database), Table: fill.Replace(table)}
}

// OnDDL says what the applier does at a statement.
type OnDDL string

// The values of apply.ddl.
const (
	FollowDDL OnDDL = "follow"
	StopAtDDL OnDDL = "stop"
)

// Choices lists the values that a configuration may give.
func (OnDDL) Choices() []string { return []string{string(FollowDDL), string(StopAtDDL)} }

// OnConflict says what the applier does when another row holds a row's unique value.
type OnConflict string

// The values of apply.conflicts.
const (
	StopAtConflict  OnConflict = "stop"
	ReplaceConflict OnConflict = "replace"
)

// Choices lists the values that a configuration may give.
func (OnConflict) Choices() []string {
	return []string{string(StopAtConflict), string(ReplaceConflict)}
}

// RepeatedHour says which instant a TIMESTAMP is when the clocks showed its text twice.
type RepeatedHour string

// The values of apply.repeated_hour.
const (
	StopAtRepeatedHour RepeatedHour = "stop"
	EarlierHour        RepeatedHour = "earlier"
	LaterHour          RepeatedHour = "later"
)

// Choices lists the values that a configuration may give.
func (RepeatedHour) Choices() []string {
	return []string{string(StopAtRepeatedHour), string(EarlierHour), string(LaterHour)}
}

func defaultApplier() Applier {
	return Applier{
		User: "root", Timeout: Duration(time.Hour), StateDatabase: "binrelay", BatchRows: 2000,
		DDL: FollowDDL, Conflicts: StopAtConflict, RepeatedHour: StopAtRepeatedHour,
	}
}

func (a Applier) validate() error {
	const mostRows = 1_000_000
	switch {
	case time.Duration(a.Timeout) < 2*minMySQLTimeout:
		return fmt.Errorf("apply.timeout must be at least %s", 2*minMySQLTimeout)
	case a.StateDatabase == "":
		return errors.New("apply.state_database is empty; name a database of the target, or leave it out")
	case a.BatchRows > mostRows:
		return fmt.Errorf("apply.batch_rows must be at most %d", mostRows)
	}
	for i, repeats := range a.SkipRepeats {
		if repeats.Through < repeats.After {
			return fmt.Errorf("apply.skip_repeats[%d].through is missing, or below its after; give the binrelay.seq of the last repeated message", i)
		}
	}
	for _, name := range a.FormerNames {
		if slices.Contains(a.ForeignPipelines, name) {
			return fmt.Errorf("apply.former_names and apply.foreign_pipelines both list %q; remove it from one", name)
		}
	}
	for i, mapping := range a.Tables {
		sample := mapping.Target(change.TableName{Database: "d", Table: "t"})
		if len(mapping.From) == 0 {
			return fmt.Errorf(`apply.tables[%d].from is missing; give a pattern such as 'shop\..*'`, i)
		}
		if sample.Database == "" || sample.Table == "" || strings.ContainsAny(sample.String(), "{}") {
			return fmt.Errorf("apply.tables[%d].to must be database.table, and may use {database} and {table}, as in 'copy.{table}'", i)
		}
	}
	return nil
}
