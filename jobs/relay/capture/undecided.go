package capture

import "binrelay/jobs/relay/source"

// preparedMemory bounds the rows of undecided XA transactions that wait in memory. The others wait on disk.
const preparedMemory = 16 << 20

// undecided keeps the XA transactions that await their outcome, by xid. Its zero value is empty.
type undecided struct {
	kept   map[string]*transaction
	memory int
	// search finds the prepared transactions that the position does not list. It is nil until one is needed.
	search *source.XASearch
}

// keep takes over a transaction.
func (u *undecided) keep(xid string, t *transaction) error {
	u.drop(xid)
	if t.spool.file != nil || u.memory+len(t.spool.buffer) > preparedMemory {
		if err := t.spool.flush(); err != nil {
			t.reset()
			return err
		}
	}
	if u.kept == nil {
		u.kept = map[string]*transaction{}
	}
	t.spool.buffer = append([]byte(nil), t.spool.buffer...) // without its spare room
	u.kept[xid], u.memory = t, u.memory+len(t.spool.buffer)
	return nil
}

// take forgets a transaction, and returns it if its rows were kept.
func (u *undecided) take(xid string) *transaction {
	if u.search != nil {
		delete(u.search.Found, xid)
	}
	t := u.kept[xid]
	if t != nil {
		u.memory -= len(t.spool.buffer)
		delete(u.kept, xid)
	}
	return t
}

func (u *undecided) drop(xid string) {
	if t := u.take(xid); t != nil {
		t.reset()
	}
}

func (u *undecided) close() {
	for xid := range u.kept {
		u.drop(xid)
	}
}
