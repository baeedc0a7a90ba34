package apply

import (
	"context"
	"fmt"
	"slices"

	"github.com/go-mysql-org/go-mysql/mysql"

	"binrelay/shared/change"
	"binrelay/shared/database"
)

// Copy answers questions about the target, and writes nothing there. It implements verify.Copy.
type Copy struct{ applier *Applier }

// Copy may be used whether or not the applier runs, here or in another process.
func (a *Applier) Copy() Copy { return Copy{a} }

// Server is the target.
func (c Copy) Server() database.Server { return c.applier.target }

// TargetOf names the table that takes the rows of a captured table, if one does.
func (c Copy) TargetOf(source change.TableName) (change.TableName, bool) {
	return c.applier.targetOf(source)
}

func (c Copy) open(ctx context.Context) (*session, error) {
	conn, err := c.applier.connect(ctx)
	return &session{Applier: c.applier, conn: conn}, err
}

// Describe returns the columns of the target that take a source table's, and the index in sent of each. problem is why there are none.
func (c Copy) Describe(ctx context.Context, source change.TableName, sent *change.Definition) (target *change.Definition, from []int, problem string, err error) {
	s, err := c.open(ctx)
	if err != nil {
		return nil, nil, "", err
	}
	defer s.conn.Close()
	name, _ := s.targetOf(source)
	described, err := s.describe(name)
	if err != nil || described == nil {
		return nil, nil, "the target has no such table, or apply.user may not see it", err
	}
	mapping, _ := s.mappingOf(source)
	target = &change.Definition{}
	for i, own := range sent.Columns {
		if hasName(mapping.DropColumns, own.Name) {
			continue
		}
		found := described.column(renamed(mapping, own.Name))
		if found == nil {
			return nil, nil, fmt.Sprintf("it has no column %q; add it, or name it under rename_columns or drop_columns in apply.tables", renamed(mapping, own.Name)), nil
		}
		if found.Charset == "utf8" {
			found.Charset = "utf8mb3"
		}
		target.Columns, from = append(target.Columns, found.Column), append(from, i)
	}
	if len(from) == 0 {
		return nil, nil, "no column is left to compare; correct drop_columns in apply.tables", nil
	}
	if !slices.ContainsFunc(described.primary, func(name string) bool { return target.Index(name) < 0 }) {
		target.PrimaryKey = described.primary
	}
	return target, from, "", nil
}

// Offsets returns, by topic and partition, the offset of the first message that is not applied.
func (c Copy) Offsets(ctx context.Context) (map[string]map[int32]int64, error) {
	s, err := c.open(ctx)
	if err != nil {
		return nil, err
	}
	defer s.conn.Close()
	stored, err := s.stateOf(s.pipeline.Name)
	if code := refusedWith(err); code == mysql.ER_NO_SUCH_TABLE || code == mysql.ER_BAD_DB_ERROR {
		err = nil // nothing was ever applied
	}
	offsets := map[string]map[int32]int64{}
	for at, reached := range stored.offsets {
		if offsets[at.topic] == nil {
			offsets[at.topic] = map[int32]int64{}
		}
		offsets[at.topic][at.number] = reached.next
	}
	return offsets, err
}
