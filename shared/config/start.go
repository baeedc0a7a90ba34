package config

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Start is where a pipeline begins at its very first start. At most one form is
// set; the zero value is the end of the binlog.
type Start struct {
	Earliest bool
	File     string
	Offset   uint64
	// GTIDs is the set of transactions to leave out.
	GTIDs string
	Time  time.Time
	// Event, if set, lets Offset be that of an event inside a transaction.
	Event EventSide
	// Server, if set, is the only one in whose binlog File and Offset hold.
	Server Address
	// Logged, if set, describes the event at Offset, or the last of GTIDs. A server that has another there is refused.
	Logged Logged
	// Required refuses a first start, since the right place is not known.
	Required bool
	// Maxwell, if set, says where the position is stored.
	Maxwell MaxwellStore
}

// Logged is where and when an event was first logged, as Canal's cursor has it.
type Logged struct {
	ServerID uint32
	Time     time.Time
}

// EventSide says whether the event at an offset has been sent. Either way a
// transaction is sent whole unless that event ends it.
type EventSide string

// The words that may go before a file and offset.
const (
	FromEvent EventSide = "from"
	// AfterEvent is the meaning of Canal's cursor.
	AfterEvent EventSide = "after"
)

// MarshalText gives the form that UnmarshalText reads.
func (s Start) MarshalText() ([]byte, error) {
	if s.Logged == (Logged{}) {
		return []byte(s.String()), nil
	}
	return fmt.Appendf(nil, "%s logged by %d at %s", s, s.Logged.ServerID, s.Logged.Time.Format(time.RFC3339)), nil
}

// String is MarshalText without Logged.
func (s Start) String() string {
	switch {
	case s.Required:
		return "required"
	case s.Maxwell != MaxwellStore{}:
		return s.Maxwell.String()
	case s.Earliest:
		return "earliest"
	case s.GTIDs != "":
		return s.GTIDs
	case s.File != "":
		return strings.TrimSuffix(strings.TrimPrefix(fmt.Sprintf("%s:%s:%d@%s", s.Event, s.File, s.Offset, s.Server), ":"), "@")
	case !s.Time.IsZero():
		return s.Time.Format(time.RFC3339Nano)
	}
	return "latest"
}

func (s *Start) setGTIDs(text string) error {
	if s.GTIDs = strings.Join(strings.Fields(text), ""); !gtidForm.MatchString(s.GTIDs) {
		return fmt.Errorf("%q is no GTID set", text)
	}
	return nil
}

const (
	uuidForm     = `[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`
	mysqlGTIDs   = uuidForm + `((:[a-z_]\w*)?(:\d+(-\d+)?)+)+`
	mariaDBGTIDs = `\d+-\d+-\d+`
)

var (
	fileForm   = regexp.MustCompile(`^(?:(from|after):)?(.+?\.\d+):(\d{1,18})(?:@(\S+:\d+))?$`)
	gtidForm   = regexp.MustCompile(`(?i)^(` + mysqlGTIDs + `(,` + mysqlGTIDs + `)*|` + mariaDBGTIDs + `(,` + mariaDBGTIDs + `)*)$`)
	loggedForm = regexp.MustCompile(`(?s)^(.+) logged by (\d+) at (\S+)$`)
	bareOffset = regexp.MustCompile(`([+-]\d\d)(\d\d)$`)
	// dateForm is also a well-formed MariaDB GTID, but never meant as one.
	dateForm = regexp.MustCompile(`^\d{4}-[01]\d-[0-3]\d`)
)

// UnmarshalText reads any of the forms of mysql.start.
func (s *Start) UnmarshalText(raw []byte) error {
	text := strings.TrimSpace(string(raw))
	if offset, isDebeziums := strings.CutPrefix(text, debeziumForm); isDebeziums {
		return s.setDebezium(offset)
	}
	if store, isMaxwells := strings.CutPrefix(text, maxwellForm); isMaxwells {
		return s.setMaxwell(store)
	}
	parts := loggedForm.FindStringSubmatch(text)
	if parts == nil {
		return s.setPlace(text)
	}
	if err := s.setPlace(parts[1]); err != nil {
		return err
	}
	server, serverErr := strconv.ParseUint(parts[2], 10, 32)
	instant, timeErr := time.Parse(time.RFC3339, parts[3])
	if serverErr != nil || timeErr != nil || s.File == "" && s.GTIDs == "" {
		return fmt.Errorf("%q is not of the form after:mysql-bin.000003:1234 logged by 1 at 2026-01-31T00:00:00Z, with a server_id and a time", text)
	}
	s.Logged = Logged{uint32(server), instant.UTC()}
	return nil
}

func (s *Start) setPlace(text string) error {
	compact := strings.Join(strings.Fields(text), "")
	switch file := fileForm.FindStringSubmatch(text); {
	case text == "latest":
		*s = Start{}
	case text == "earliest":
		*s = Start{Earliest: true}
	case text == "required":
		*s = Start{Required: true}
	case dateForm.MatchString(text):
		instant, err := time.Parse(time.RFC3339, bareOffset.ReplaceAllString(strings.Replace(text, " ", "T", 1), "$1:$2"))
		if err != nil {
			return fmt.Errorf("%q is no time with a zone; write 2026-01-31T08:00:00+08:00 or 2026-01-31T00:00:00Z", text)
		}
		*s = Start{Time: instant}
	case gtidForm.MatchString(compact):
		*s = Start{GTIDs: compact}
	case file != nil:
		offset, _ := strconv.ParseUint(file[3], 10, 64) // at most 18 digits
		*s = Start{Event: EventSide(file[1]), File: file[2], Offset: offset, Server: Address(file[4])}
	default:
		return fmt.Errorf("%q is none of latest, earliest, a file and offset (mysql-bin.000003:4), a GTID set or a time (2026-01-31T00:00:00Z)", text)
	}
	return nil
}
