package config

import "errors"

// SASL is a login to Kafka. The zero value is none.
type SASL struct {
	Mechanism Mechanism `yaml:"mechanism"`
	User      string    `yaml:"user"`
	Password  Secret    `yaml:"password"`
}

// Mechanism is how a password is proved.
type Mechanism string

// The values of kafka.sasl.mechanism, written as in Kafka's own settings.
const (
	Plain       Mechanism = "PLAIN"
	ScramSHA256 Mechanism = "SCRAM-SHA-256"
	ScramSHA512 Mechanism = "SCRAM-SHA-512"
)

// Choices lists the values that a configuration may give.
func (Mechanism) Choices() []string {
	return []string{string(Plain), string(ScramSHA256), string(ScramSHA512)}
}

func (s SASL) validate() error {
	switch {
	case s == SASL{}:
		return nil
	case s.Mechanism == "":
		return errors.New("kafka.sasl.mechanism is missing; give PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512")
	case s.User == "":
		return errors.New("kafka.sasl.user is missing; give it, or remove kafka.sasl")
	case s.Password == "":
		return errors.New("kafka.sasl.password is missing; give it or password_file, or remove kafka.sasl")
	}
	return nil
}
