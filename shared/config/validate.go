package config

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"time"
)

const (
	minLease        = 500 * time.Millisecond
	minMySQLTimeout = time.Second
)

var nameForm = regexp.MustCompile(`^[a-zA-Z0-9._-]{1,100}$`)

func (p Pipeline) validate() error {
	switch {
	case !nameForm.MatchString(p.Name):
		return fmt.Errorf("name %q must be 1 to 100 of letters, digits, '.', '_' and '-'", p.Name)
	case len(p.MySQL.Address) == 0:
		return errors.New("mysql.address is empty; give the server's host:port")
	case len(p.Kafka.Brokers) == 0:
		return errors.New("kafka.brokers is empty; give at least one host:port")
	case p.Tables.Include != nil && len(p.Tables.Include) == 0:
		return errors.New("tables.include is empty; give a pattern, or leave it out to capture every table")
	case time.Duration(p.MySQL.Timeout) < minMySQLTimeout:
		return fmt.Errorf("mysql.timeout must be at least %s", minMySQLTimeout)
	case time.Duration(p.Redis.Lease) < minLease:
		return fmt.Errorf("redis.lease must be at least %s", minLease)
	}
	return cmp.Or(p.validateRocketMQ(), p.Kafka.SASL.validate(), p.Messages.validate(p.Topics), p.Audit.validate(),
		p.Snapshot.validate(), p.Apply.validate(), p.Doctor.validate(), p.Functions.validate(), p.Topics.Validate(),
		p.Transforms.Validate(), p.Hashing.validate(p.Transforms), p.validateSchemas(), p.validateSignals(), p.validateTombstones())
}
