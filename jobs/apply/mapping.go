package apply

import (
	"context"
	"crypto/rand"
	"slices"
	"strings"

	"binrelay/shared/change"
	"binrelay/shared/config"
	"binrelay/shared/fault"
	"binrelay/shared/rules"
)

// mappingOf returns the first mapping that matches a table.
func (a *Applier) mappingOf(source change.TableName) (mapping config.Mapping, found bool) {
	for _, mapping := range a.settings.Tables {
		if mapping.From.Match(source.String()) {
			return mapping, true
		}
	}
	return mapping, len(a.settings.Tables) == 0
}

// targetOf names the table that takes the rows of a captured table, if one does.
func (a *Applier) targetOf(source change.TableName) (change.TableName, bool) {
	mapping, found := a.mappingOf(source)
	return mapping.Target(source), found && source.Database != "" && source.Table != "" && a.pipeline.Tables.Captures(source)
}

func (s *session) maps(source change.TableName) bool {
	if _, mapped := s.targets[source]; mapped {
		return true
	}
	_, mapped := s.targetOf(source)
	return mapped
}

// addSource notes that a table's rows go to its target, if it has one.
func (s *session) addSource(name change.TableName) {
	if target, mapped := s.targetOf(name); mapped && !slices.Contains(s.sources[s.folded(target)], name) {
		s.sources[s.folded(target)] = append(s.sources[s.folded(target)], name)
	}
}

// isMerged reports whether another of the source's tables has the same target.
func (s *session) isMerged(source change.TableName) bool {
	own, _ := s.targetOf(source)
	return slices.ContainsFunc(s.sources[s.folded(own)], func(name change.TableName) bool { return name != source })
}

// renamed returns the target's name for a column.
func renamed(mapping config.Mapping, column string) string {
	for from, to := range mapping.RenameColumns {
		if strings.EqualFold(from, column) {
			return to
		}
	}
	return column
}

func hasName(names []string, name string) bool {
	return slices.ContainsFunc(names, func(other string) bool { return strings.EqualFold(name, other) })
}

// checkServer finds out whether the target is the source's server.
func (s *session) checkServer(ctx context.Context) (err error) {
	if s.onSource = slices.Contains(s.pipeline.MySQL.Address, s.settings.Address); !s.onSource && s.conn.Identity == s.mark.Source {
		if s.onSource, err = s.sharesLocksWithSource(ctx); err != nil {
			return err
		}
	}
	for _, name := range []string{offsetsTable, tablesTable} {
		if s.capturesOnTarget(change.TableName{Database: s.settings.StateDatabase, Table: name}) {
			return fault.Permanentf("apply.address leads to the source, where this pipeline would capture the applier's own writes; " +
				"name another server, or keep apply.state_database and the targets in apply.tables out of tables.include")
		}
	}
	return nil
}

// sharesLocksWithSource tells one server from two with one id, such as clones, or MariaDBs with the default server_id.
func (s *session) sharesLocksWithSource(ctx context.Context) (bool, error) {
	name := "binrelay." + rand.Text()
	if _, err := s.conn.query("SELECT GET_LOCK(?, 0)", name); err != nil {
		return false, err
	}
	source, err := s.source.Find(ctx, s.mark)
	if err != nil {
		return false, err
	}
	other, err := source.Server.Connect(ctx)
	if err != nil {
		return false, err
	}
	defer other.Close()
	free, err := other.Value("SELECT IS_FREE_LOCK(?)", name)
	return free != "1", source.Server.Explain(err)
}

func (s *session) capturesOnTarget(name change.TableName) bool {
	return s.onSource && s.pipeline.Tables.Captures(s.folded(name))
}

func (s *session) folded(name change.TableName) change.TableName {
	if s.conn.foldsNames {
		return change.TableName{Database: strings.ToLower(name.Database), Table: strings.ToLower(name.Table)}
	}
	return name
}

// checkTarget refuses a table that no message may reach.
func (s *session) checkTarget(source, target change.TableName) error {
	isState := strings.EqualFold(target.Database, s.settings.StateDatabase) && hasName([]string{offsetsTable, tablesTable}, target.Table)
	switch {
	case s.capturesOnTarget(target):
		return fault.Permanentf("table %q would be written to %q, which is one of the source's own captured tables; "+
			"set apply.address to another server, or map it in apply.tables to a table outside tables.include", source, target)
	case isState || rules.IsSystem(target.Database):
		return fault.Permanentf("table %q would be written to %q, which holds the server's or the applier's own state; map it elsewhere in apply.tables", source, target)
	}
	return nil
}
