package change

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
)

var errCutShort = errors.New("the data ends too soon")

// ParseBatch decodes what [Batch.Wire] made. It trusts nothing: in the batch
// that it returns, every index, count and placement is safe to use. Its
// messages point into wire.
func ParseBatch(wire []byte) (*Batch, error) {
	if len(wire) > math.MaxInt32 {
		return nil, errors.New("it is larger than 2 GiB")
	}
	p := parser{rest: wire, batch: &Batch{}, tables: map[int32]rowFacts{}}
	if err := parseBounded(p.field(), p.batch); err != nil {
		return nil, fmt.Errorf("head: %w", cmp.Or(p.err, err))
	}
	if err := p.batch.checkHead(); err != nil {
		return nil, err
	}
	changes := p.count()
	if changes > mostOverhead/(fixedOverhead/packedShare) {
		return nil, errOverhead
	} else if changes > 0 {
		p.batch.Changes, p.batch.Cells.Text = make([]Change, 0, changes), make([]byte, 0, len(p.rest))
	}
	for i := range changes {
		if err := p.change(); err != nil {
			return nil, fmt.Errorf("change %d: %w", i, err)
		}
	}
	for i := range p.count() {
		if err := p.message(); err != nil {
			return nil, fmt.Errorf("message %d: %w", i, err)
		}
	}
	if p.err != nil || len(p.rest) > 0 {
		return nil, cmp.Or(p.err, errors.New("data follows the batch"))
	}
	return p.batch, nil
}

// ParseOrder decodes an order's JSON form, and trusts it no more than ParseBatch does a batch.
func ParseOrder(text []byte) (Order, error) {
	var order Order
	if err := parseBounded(text, &order); err != nil {
		return Order{}, err
	}
	return order, order.check()
}

func parseBounded[T Batch | Order](text []byte, into *T) error {
	if err := checkExpansion(text); err != nil {
		return err
	}
	return parseJSON(text, into)
}

// parseJSON refuses unknown fields: to ignore what a newer sender means could misplace rows.
func parseJSON[T Batch | Order | []namedPin](text []byte, into *T) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(into); err != nil {
		return err
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return errors.New("text follows the JSON value")
	}
	return nil
}

// parser reads changes into a batch. Once err is set, every read gives zero.
type parser struct {
	rest     []byte
	err      error
	batch    *Batch
	previous Change
	// tables holds those that have had a row.
	tables map[int32]rowFacts
	// overhead counts, as a source does, what the messages so far add to their values.
	overhead int
	// statements counts those that have had their turn.
	statements int
}

// rowFacts is what all rows of a table share.
type rowFacts struct {
	// numeric tells which columns hold numbers.
	numeric  []bool
	overhead int
}

// spend adds to the overhead. A failure ends the parsing as a short read does.
func (p *parser) spend(overhead int) {
	p.overhead += overhead
	if p.overhead > mostOverhead && p.err == nil {
		p.rest, p.err = nil, errOverhead
	}
}

func (p *parser) number() uint64 {
	n, size := binary.Uvarint(p.rest)
	if size <= 0 {
		p.rest, p.err = nil, cmp.Or(p.err, errCutShort)
		return 0
	}
	p.rest = p.rest[size:]
	return n
}

func (p *parser) take(size uint64) []byte {
	if size > uint64(len(p.rest)) {
		p.rest, p.err = nil, cmp.Or(p.err, errCutShort)
		return nil
	}
	taken := p.rest[:size]
	p.rest = p.rest[size:]
	return taken
}

func (p *parser) field() []byte { return p.take(p.number()) }

func (p *parser) nullable() []byte {
	if size := p.number(); size > 0 {
		return p.take(size - 1)
	}
	return nil
}

// count reads the length of a list, and refuses one that the rest could not hold.
func (p *parser) count() int {
	const smallestItem = 2
	n := p.number()
	if n > uint64(len(p.rest)/smallestItem) {
		p.rest, p.err = nil, errCutShort
		return 0
	}
	return int(n)
}

func (p *parser) message() error {
	m := Message{Table: int32(p.number()), Origin: Origin{Partition: int32(p.number()), Offset: int64(p.number())}, Time: int64(p.number())}
	headers := p.count()
	if headers > mostInner {
		return fmt.Errorf("%w: it has more than %d headers", ErrTooLarge, mostInner)
	}
	p.spend(messageOverhead + headerOverhead*headers)
	if p.err != nil {
		return p.err
	}
	m.Origin.Topic, m.Unreadable, m.Key, m.Value = string(p.field()), string(p.field()), p.nullable(), p.nullable()
	m.Headers = slices.Grow(m.Headers, headers)
	for range headers {
		m.Headers = append(m.Headers, Header{string(p.field()), p.nullable()})
	}
	if p.err == nil && m.Unreadable == "" && (m.Table < 0 || int(m.Table) >= len(p.batch.Tables)) {
		return fmt.Errorf("there is no table %d", m.Table)
	}
	p.batch.Messages = append(p.batch.Messages, m)
	return p.err
}

func (p *parser) change() error {
	kind, flags, table := p.number(), p.number(), p.number()
	c := Change{Kind: Kind(kind), Joined: flags&flagJoined != 0, Table: int32(table), Time: int64(p.number()), GTIDs: p.previous.GTIDs}
	c.Snapshot, c.Commit, c.Event = flags&flagSnapshot != 0, flags&flagCommit != 0, p.previous.Event
	if flags&flagGTIDs != 0 {
		c.GTIDs = string(p.field())
	}
	if flags&flagOmitted != 0 {
		c.Omitted = int(min(p.number(), math.MaxInt32))
	}
	if flags&flagEvent != 0 {
		p.batch.Events = append(p.batch.Events, p.event())
		c.Event = int32(len(p.batch.Events))
	}
	var err error
	switch {
	case p.err != nil:
		return p.err
	case kind < uint64(Insert) || kind > uint64(DropDatabase) || flags > allFlags:
		return fmt.Errorf("kind %d or flags %d are unknown", kind, flags)
	case table >= uint64(len(p.batch.Tables)):
		return fmt.Errorf("there is no table %d", table)
	case c.Joined && !p.joins(c):
		return errors.New("it is joined to something other than a row of its table")
	case c.Kind.IsDDL():
		c.Index, err = p.statement()
	default:
		c.Index = int32(p.batch.Cells.Len())
		err = p.row(c)
	}
	p.batch.Changes, p.previous = append(p.batch.Changes, c), c
	return err
}

// joins reports whether a change can be of one event with the change before. An event's rows may
// go to several branches, and a filter or a routing column may give them different kinds.
func (p *parser) joins(c Change) bool {
	if c.Kind.IsDDL() || p.previous.Kind == 0 || p.previous.Kind.IsDDL() {
		return false
	}
	name := p.batch.Tables[c.Table].Name
	return c.Table == p.previous.Table || name.Branch != "" && name.Whole() == p.batch.Tables[p.previous.Table].Name.Whole()
}

func (p *parser) statement() (int32, error) {
	index := p.number()
	if index >= uint64(len(p.batch.Statements)) {
		return 0, fmt.Errorf("there is no statement %d", index)
	}
	// A statement's text is sent once to each topic, so going back to it would send it again and again.
	if goesOn := p.previous.Kind.IsDDL() && uint64(p.previous.Index) == index; !goesOn && int(index) < p.statements {
		return 0, fmt.Errorf("statement %d is out of order", index)
	}
	p.statements = int(index) + 1
	p.spend(fixedOverhead)
	return int32(index), p.err
}

func (p *parser) row(c Change) error {
	table, cells := &p.batch.Tables[c.Table], &p.batch.Cells
	if table.Definition == nil || len(table.Definition.Columns) == 0 || table.Placement.Topic == "" {
		return fmt.Errorf("table %q has a row, but no columns or no topic", table.Name)
	}
	facts := p.factsOf(c.Table)
	numeric, overhead := facts.numeric, facts.overhead+len(c.GTIDs)
	if c.Joined {
		overhead /= packedShare
	}
	if c.Event > 0 { // whose names are short, unless the batch is made up
		event := &p.batch.Events[c.Event-1]
		overhead += max(0, len(event.File)+len(event.GTID)-fixedOverhead)
	}
	p.spend(overhead)
	for i := range table.cellCount(c.Kind) {
		prefix := p.number()
		text, state, column := p.take(prefix>>stateBits), State(prefix&(1<<stateBits-1)), i%len(numeric)
		switch {
		case p.err != nil:
			return p.err
		case state > Absent:
			return fmt.Errorf("cell state %d is unknown", state)
		case state == Present && numeric[column] && !looksNumeric(text):
			return fmt.Errorf("column %q of table %q holds no number", table.Definition.Columns[column].Name, table.Name)
		}
		cells.Text = append(cells.Text, text...)
		cells.Close(state)
	}
	return nil
}

func (p *parser) factsOf(table int32) rowFacts {
	facts, known := p.tables[table]
	if !known {
		definition := p.batch.Tables[table].Definition
		for _, column := range definition.Columns {
			facts.numeric = append(facts.numeric, column.Spelling() != Text && column.Spelling() != Bytes)
		}
		facts.overhead = definition.rowOverhead()
		p.tables[table] = facts
	}
	return facts
}

// looksNumeric is enough for a cell that is copied into a message without quotes to stay within its value.
func looksNumeric(text []byte) bool {
	for _, b := range text {
		if (b < '0' || b > '9') && b != '-' && b != '.' && b != 'E' {
			return false
		}
	}
	return len(text) > 0
}
