package config

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/robfig/cron/v3"

	"binrelay/shared/rules"
)

// Audit says when topics are checked, and what may be done about the findings.
type Audit struct {
	Schedule Schedule `yaml:"schedule"`
	// Schedules gives some kinds of finding a schedule of their own.
	Schedules    map[string]Schedule `yaml:"schedules"`
	Apply        Apply               `yaml:"apply"`
	IdleAfter    Duration            `yaml:"idle_after"`
	Grace        Duration            `yaml:"grace"`
	Protect      rules.Patterns      `yaml:"protect"`
	MaxDeletions int                 `yaml:"max_deletions"`
	// Hold is the longest that a repair keeps the relay from committing.
	Hold Duration `yaml:"hold"`
	// Settle is how long a consumer must have had a partition before it is written to.
	Settle Duration `yaml:"settle"`
	// VerifyRate is the most rows and messages that the search for the kind differs reads in a second. 0 is no limit.
	VerifyRate int `yaml:"verify_rate"`
}

const minHold, maxHold = time.Second, 5 * time.Minute

func defaultAudit() Audit {
	const day = 24 * time.Hour
	hourly, _ := cron.ParseStandard("@hourly")
	return Audit{
		Schedule:  Schedule{"@hourly", hourly},
		IdleAfter: Duration(30 * day), Grace: Duration(7 * day), MaxDeletions: 10,
		Hold: Duration(10 * time.Second), Settle: Duration(5 * time.Second), VerifyRate: 10_000,
	}
}

func (a Audit) validate() error {
	if hold := time.Duration(a.Hold); hold < minHold || hold > maxHold {
		return fmt.Errorf("audit.hold must be from %s to %s", minHold, maxHold)
	}
	if a.VerifyRate < 0 {
		return errors.New("audit.verify_rate is negative; give the rows a second, or 0 for no limit")
	}
	if a.IdleAfter == 0 {
		return errors.New("audit.idle_after is 0, which makes every topic idle; give a time such as 30d")
	}
	for _, kind := range slices.Sorted(maps.Keys(a.Schedules)) {
		if err := checkFindingKind(kind); err != nil {
			return fmt.Errorf("audit.schedules: %w", err)
		}
	}
	return nil
}

// ScheduleOf returns the schedule on which a kind of finding is looked for.
// The search for differs reads every row, so it runs only on a schedule of its own.
func (a Audit) ScheduleOf(kind FindingKind) Schedule {
	if own, has := a.Schedules[string(kind)]; has || kind == Differs {
		return own
	}
	return a.Schedule
}

// FindingKind is something that the auditor looks for.
type FindingKind string

// The kinds of finding.
const (
	Missing       FindingKind = "missing"
	Idle          FindingKind = "idle"
	Dropped       FindingKind = "dropped"
	MissingPrefix FindingKind = "missing-prefix"
	Misrouted     FindingKind = "misrouted"
	Undersized    FindingKind = "undersized"
	Drift         FindingKind = "drift"
	Resurrected   FindingKind = "resurrected"
	HotPartition  FindingKind = "hot-partition"
	Stray         FindingKind = "stray"
	Differs       FindingKind = "differs"
)

// FindingKinds lists all kinds.
func FindingKinds() []FindingKind {
	return []FindingKind{Missing, Idle, Dropped, MissingPrefix, Misrouted, Undersized, Drift, Resurrected, HotPartition, Stray, Differs}
}

func checkFindingKind(text string) error {
	var known []string
	for _, kind := range FindingKinds() {
		known = append(known, string(kind))
	}
	if !slices.Contains(known, text) {
		return fmt.Errorf("%q is no kind of finding; the kinds are %s", text, strings.Join(known, ", "))
	}
	return nil
}

// Apply says which kinds of finding are repaired.
type Apply []Permit

// Permit is "true", "false", or a kind of finding.
type Permit string

// UnmarshalText checks the value.
func (p *Permit) UnmarshalText(text []byte) error {
	if truth, err := strconv.ParseBool(string(text)); err == nil {
		*p = Permit(strconv.FormatBool(truth))
		return nil
	}
	*p = Permit(text)
	return checkFindingKind(string(text))
}

// Allows reports whether a kind is repaired. "true" leaves out misrouted, since
// a slip in the rules would then send tables away from their consumers,
// dropped, since such a topic may have the last copy of a table's rows,
// and differs, since its repair sends changes that the binlog never had.
func (a Apply) Allows(kind FindingKind) bool {
	return slices.Contains(a, Permit(kind)) || !slices.Contains([]FindingKind{Misrouted, Dropped, Differs}, kind) && slices.Contains(a, "true")
}

// Schedule is a cron expression, or "off".
type Schedule struct {
	text string
	// Times is nil if the schedule is off.
	Times cron.Schedule
}

// UnmarshalText refuses an expression that is malformed or never comes true.
func (s *Schedule) UnmarshalText(text []byte) error {
	const remedy = `write five cron fields such as "0 3 * * *", or @hourly, @daily, "@every 10m" or off`
	spelled := strings.TrimSpace(string(text))
	if spelled == "off" {
		*s = Schedule{text: spelled}
		return nil
	}
	// The parser panics on a time zone with nothing after it.
	if strings.Contains(spelled, "TZ=") && !strings.Contains(spelled, " ") {
		return fmt.Errorf("%q has only a time zone; %s", text, remedy)
	}
	times, err := cron.ParseStandard(spelled)
	if err != nil {
		return fmt.Errorf("%q is no schedule: %w; %s", text, err, remedy)
	}
	if times.Next(time.Now()).IsZero() {
		return fmt.Errorf("%q names a day that never comes; %s", text, remedy)
	}
	*s = Schedule{spelled, times}
	return nil
}

func (s Schedule) String() string { return s.text }

// MarshalText returns the schedule as it was written.
func (s Schedule) MarshalText() ([]byte, error) { return []byte(s.text), nil }
