package apply

import (
	"context"
	"errors"
	"strings"
	"time"

	"binrelay/shared/config"
	"binrelay/shared/database"
)

// learnZone asks the source, unless the settings tell.
func (s *session) learnZone(ctx context.Context) error {
	if s.zone != nil {
		return nil
	}
	source, err := s.source.Find(ctx, s.mark)
	s.zone = source.Zone
	return err
}

var (
	errRepeatedHour = errors.New("has a time that the clocks of the source's zone showed twice, and the message does not say which is meant; " +
		"set apply.repeated_hour to earlier or later, which may be an hour off, or use a pipeline with mysql.time_zone: UTC")
	errNoInstant = errors.New("has a time that does not exist in the source's zone; set mysql.time_zone to the zone in which the relay wrote it")
)

// inUTC moves a TIMESTAMP's text from the zone of the messages to that of the target's session.
func inUTC(text string, zone *time.Location, repeated config.RepeatedHour) (string, error) {
	if strings.HasPrefix(text, "0000-00-00") {
		return text, nil
	}
	seconds := text[:min(len(text), len(time.DateTime))]
	clock, err := time.Parse(time.DateTime, seconds)
	if err != nil {
		return "", errNoInstant
	}
	instants := database.Instants(clock, zone)
	switch {
	case len(instants) == 0:
		return "", errNoInstant
	case len(instants) > 1 && repeated == config.StopAtRepeatedHour:
		return "", errRepeatedHour
	case repeated == config.LaterHour:
		instants = instants[len(instants)-1:]
	}
	return instants[0].Format(time.DateTime) + text[len(seconds):], nil
}
