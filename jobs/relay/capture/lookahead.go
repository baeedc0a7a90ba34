package capture

import (
	"context"
	"slices"

	"binrelay/jobs/relay/binlog"
	"binrelay/jobs/relay/rows"
	"binrelay/jobs/relay/schema"
	"binrelay/jobs/relay/source"
	"binrelay/shared/change"
)

// lookahead knows the DDL between the reader and a later point. A definition read from the
// server is right for an earlier row only if no DDL for the table lies between the two.
type lookahead struct {
	reached binlog.Point
	// These say where the last DDL ends that may change a given table, a given database, or any table.
	tables    map[change.TableName]binlog.Place
	databases map[string]binlog.Place
	anything  binlog.Place
	// clues are in the binlog's order. A name without a table stands for a whole database.
	clues map[change.TableName][]clue
	// arrivals are in the binlog's order.
	arrivals map[change.TableName][]arrival
}

// clue is what an event shows about whether a table existed just before the event.
type clue struct {
	end      binlog.Place
	presence schema.Presence
	isRows   bool
}

// minEvents are read ahead even if fewer would do, so that a run of statements does not take a dump each.
const minEvents = 100_000

// extend reads ahead to a position. It may end sooner once enough, which may be nil, returns true.
func (l *lookahead) extend(ctx context.Context, server *source.Server, from binlog.Point, until binlog.Place, enough func() bool) error {
	if l.reached.Compare(from.Place) <= 0 {
		*l = lookahead{
			reached: from, tables: map[change.TableName]binlog.Place{}, databases: map[string]binlog.Place{}, clues: map[change.TableName][]clue{},
			arrivals: map[change.TableName][]arrival{},
		}
	}
	if enough != nil && enough() {
		return nil
	}
	// A busy table's map comes with each of its transactions.
	names := map[string]change.TableName{}
	events := 0
	return server.Scan(ctx, l.reached, until, func(step *binlog.Step) error {
		step.Overlook() // an unknown event may hide DDL, but so may sql_log_bin=0
		events++
		switch {
		case step.Kind == binlog.Statement:
			l.note(step.Dialect.Read(step.Query), step.After.Place)
		case step.Kind == binlog.TableMap:
			name, known := names[string(shapeOfMap(step.Body))]
			if !known {
				if parsed, err := rows.ParseTableMap(step.Body, step.Dialect); err == nil {
					name = server.Fold(parsed.Name)
				}
				names[string(shapeOfMap(step.Body))] = name
			}
			l.noteRows(name, step.After.Place)
		case step.Kind.Ends():
			l.reached = step.After
			if events >= minEvents && enough != nil && enough() {
				return source.ErrEnough
			}
		}
		return nil
	})
}

func (l *lookahead) noteRows(name change.TableName, end binlog.Place) {
	if clues := l.clues[name]; len(clues) == 0 || !clues[len(clues)-1].isRows {
		l.clues[name] = append(clues, clue{end: end, presence: schema.Present, isRows: true})
	}
}

func (l *lookahead) note(st schema.Statement, end binlog.Place) {
	for name, presence := range st.Presupposes() {
		l.clues[name] = append(l.clues[name], clue{end: end, presence: presence})
	}
	l.noteArrivals(st, end)
	if st.ReshapesUnknown {
		l.anything = end
	}
	// Applications run CREATE ... IF NOT EXISTS at every start. It cannot change what was there.
	tables, databases := st.Reshapes()
	for _, name := range tables {
		if !st.OnlyIfAbsent() || l.dropped(name.Database) {
			l.tables[name] = end
		}
	}
	for _, name := range databases {
		if !st.OnlyIfAbsent() || l.dropped(name) {
			l.databases[name] = end
		}
	}
}

func (l *lookahead) dropped(database string) bool {
	return len(l.clues[change.TableName{Database: database}]) > 0
}

// presence says whether a table existed at a position, going by the first clue after it.
// If none is found, nothing has touched the table as far as the binlog was read ahead.
func (l *lookahead) presence(name change.TableName, after binlog.Place) (presence schema.Presence, found bool) {
	later := func(name change.TableName) []clue {
		i, _ := slices.BinarySearchFunc(l.clues[name], after, func(c clue, after binlog.Place) int {
			if c.end.Compare(after) <= 0 {
				return -1
			}
			return 1
		})
		return l.clues[name][i:]
	}
	own, drops := later(name), later(change.TableName{Database: name.Database})
	// DROP VIEW leaves a table as it is.
	i := slices.IndexFunc(own, func(c clue) bool { return c.presence != schema.MaybeView })
	switch {
	case len(drops) > 0 && (i < 0 || drops[0].end.Compare(own[i].end) < 0):
		return schema.DroppedLater, true
	case i < 0:
		return schema.Unproven, false
	case i > 0 && own[i].presence == schema.Unproven:
		return schema.MaybeView, true
	default:
		return own[i].presence, true
	}
}

// doubt marks as unknown each definition that the DDL ahead may have changed.
func (l *lookahead) doubt(definitions *schema.Schema) {
	unknown := &schema.Table{Unknown: "DDL has changed it since the position that the pipeline was given"}
	for name := range l.tables {
		definitions.Tables[name] = unknown
	}
	for name := range l.databases {
		definitions.Databases[name] = &schema.Database{}
	}
	if l.anything.File != "" {
		for name := range definitions.Tables {
			definitions.Tables[name] = unknown
		}
	}
}

// lastDDL returns where the last DDL ends that may change the table. A name without a table asks about the database.
func (l *lookahead) lastDDL(name change.TableName) binlog.Place {
	places := []binlog.Place{l.anything, l.tables[name]}
	if name.Table == "" {
		places = append(places, l.databases[name.Database])
	} else if drops := l.clues[change.TableName{Database: name.Database}]; len(drops) > 0 {
		places = append(places, drops[len(drops)-1].end)
	}
	return slices.MaxFunc(places, binlog.Place.Compare)
}
