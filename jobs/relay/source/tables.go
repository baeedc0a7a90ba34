package source

import (
	"context"
	"maps"
	"slices"
	"strings"

	"binrelay/jobs/relay/schema"
	"binrelay/shared/change"
	"binrelay/shared/database"
	"binrelay/shared/rules"
)

const (
	listAll    = "SELECT table_schema, table_name FROM information_schema.tables"
	tableTypes = "'BASE TABLE', 'SYSTEM VERSIONED'"
)

// Tables lists the tables that the server has now, outside its own databases.
func (s *Server) Tables(ctx context.Context) ([]change.TableName, error) {
	return s.TablesWhere(ctx, func(change.TableName) bool { return true })
}

// TablesWhere is Tables for those that are wanted. Its cost follows their number, more than the server's.
func (s *Server) TablesWhere(ctx context.Context, wanted func(change.TableName) bool) (names []change.TableName, err error) {
	err = s.withSession(ctx, func(c session) error {
		conditions, err := s.narrow(c, wanted)
		if err != nil {
			return err
		}
		names, err = s.list(c, tableTypes, conditions...)
		return err
	})
	return slices.DeleteFunc(names, func(name change.TableName) bool { return !wanted(name) }), err
}

// narrow returns conditions that between them select the wanted tables. A server without
// a data dictionary lists names quickly, but must open a table's file to tell its type.
func (s *Server) narrow(c session, wanted func(change.TableName) bool) (conditions []string, err error) {
	const dataDictionary, namesAtOnce = 80000, 1000
	everything := []string{"TRUE"}
	if !s.Dialect.MariaDB && s.Dialect.Version >= dataDictionary {
		return everything, nil
	}
	rows, err := c.Query(listAll)
	quoted, count := map[string][]string{}, 0
	for _, row := range rows {
		if !rules.IsSystem(row[0]) && wanted(s.Fold(change.TableName{Database: row[0], Table: row[1]})) {
			quoted[row[0]] = append(quoted[row[0]], quoteText(row[1]))
			count++
		}
	}
	if count > len(rows)/2 {
		return everything, err
	}
	for _, name := range slices.Sorted(maps.Keys(quoted)) {
		for some := range slices.Chunk(quoted[name], namesAtOnce) {
			conditions = append(conditions, "table_schema = "+quoteText(name)+" AND table_name IN ("+strings.Join(some, ", ")+")")
		}
	}
	return conditions, err
}

// TablesOn is Tables for any server, also one that is not fit to read.
func TablesOn(conn *database.Conn, dialect schema.Dialect) ([]change.TableName, error) {
	return (&Server{Dialect: dialect}).list(session{conn}, tableTypes, "TRUE")
}

func (s *Server) list(c session, types string, conditions ...string) (names []change.TableName, err error) {
	for _, condition := range conditions {
		rows, err := c.Query(listAll + " WHERE table_type IN (" + types + ") AND " + condition)
		if err != nil {
			return nil, err
		}
		for _, row := range rows {
			if !rules.IsSystem(row[0]) {
				names = append(names, s.Fold(change.TableName{Database: row[0], Table: row[1]}))
			}
		}
	}
	slices.SortFunc(names, change.TableName.Compare)
	return slices.Compact(names), nil // the conditions may ignore case
}

// Fold returns the name in lower case if the server ignores case.
func (s *Server) Fold(name change.TableName) change.TableName {
	if s.Dialect.LowerCaseNames {
		return change.TableName{Database: strings.ToLower(name.Database), Table: strings.ToLower(name.Table)}
	}
	return name
}
