// Package login proves binrelay's identity to Kafka, and to AWS. No other package imports the libraries for that.
//
// Its errors are transient unless they come from fault.Permanentf, and contain no secret or token. They do not
// wrap an error of the network, which a caller would take for one on the way to Kafka.
package login

import (
	"context"
	"sync"

	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"binrelay/shared/config"
)

// made has the process's logins, so that all clients with the same settings share a token or ticket.
var made = struct {
	sync.Mutex
	logins map[config.SASL]sasl.Mechanism
}{logins: map[config.SASL]sasl.Mechanism{}}

// Kafka returns the login for settings that name a mechanism. It reads their files, but makes no request.
func Kafka(settings config.SASL) (sasl.Mechanism, error) {
	made.Lock()
	defer made.Unlock()
	if login, exists := made.logins[settings]; exists {
		return login, nil
	}
	login, err := newLogin(settings)
	if err != nil {
		return nil, err
	}
	made.logins[settings] = login
	return login, nil
}

func newLogin(settings config.SASL) (sasl.Mechanism, error) {
	user, password := settings.User, string(settings.Password)
	switch settings.Mechanism {
	case config.ScramSHA256:
		return scram.Auth{User: user, Pass: password}.AsSha256Mechanism(), nil
	case config.ScramSHA512:
		return scram.Auth{User: user, Pass: password}.AsSha512Mechanism(), nil
	case config.OAuth:
		return newOAuth(settings)
	case config.Kerberos:
		return newKerberos(settings)
	case config.AWSIAM:
		identity, err := NewAWS(settings.AWSProfile, settings.AWSRole)
		return mskLogin{identity}, err
	default:
		return plain.Auth{User: user, Pass: password}.AsMechanism(), nil
	}
}

// Remedy says what to check after a broker has refused a login.
func Remedy(mechanism config.Mechanism) string {
	switch mechanism {
	case config.OAuth:
		return "check kafka.sasl.scope and kafka.sasl.extensions, and the issuer and audience that the brokers expect"
	case config.Kerberos:
		return "check kafka.sasl.service_name and this machine's clock, and that the broker's keytab is current and its rules accept kafka.sasl.principal"
	case config.AWSIAM:
		return "allow kafka-cluster:Connect to the AWS identity that binrelay runs as, and check its keys, the region and this machine's clock"
	default:
		return "check kafka.sasl.user and kafka.sasl.password, and that the user has a password for kafka.sasl.mechanism"
	}
}

// turn is a lock that a caller can stop waiting for. It has a capacity of 1.
type turn chan struct{}

func (t turn) take(ctx context.Context) error {
	select {
	case t <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (t turn) end() { <-t }
