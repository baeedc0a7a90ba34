package config

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// SASL is a login to Kafka. The zero value is none.
type SASL struct {
	Mechanism Mechanism `yaml:"mechanism"`

	// For PLAIN and SCRAM.
	User     string `yaml:"user"`
	Password Secret `yaml:"password"`

	// For OAUTHBEARER.
	TokenURL     URL        `yaml:"token_url"`
	TokenCAFile  string     `yaml:"token_ca_file"`
	ClientID     string     `yaml:"client_id"`
	ClientSecret Secret     `yaml:"client_secret"`
	Scope        string     `yaml:"scope"`
	Extensions   Extensions `yaml:"extensions"`

	// For GSSAPI.
	Principal   string `yaml:"principal"`
	Keytab      string `yaml:"keytab"`
	Krb5Conf    string `yaml:"krb5_conf"`
	ServiceName string `yaml:"service_name"`

	// For AWS_MSK_IAM.
	AWSProfile string `yaml:"aws_profile"`
	AWSRole    string `yaml:"aws_role"`
}

// Mechanism is how a client proves who it is.
type Mechanism string

// The values of kafka.sasl.mechanism, written as in Kafka's own settings.
const (
	Plain       Mechanism = "PLAIN"
	ScramSHA256 Mechanism = "SCRAM-SHA-256"
	ScramSHA512 Mechanism = "SCRAM-SHA-512"
	OAuth       Mechanism = "OAUTHBEARER"
	Kerberos    Mechanism = "GSSAPI"
	AWSIAM      Mechanism = "AWS_MSK_IAM"
)

// Choices lists the values that a configuration may give.
func (Mechanism) Choices() []string {
	return []string{string(Plain), string(ScramSHA256), string(ScramSHA512), string(OAuth), string(Kerberos), string(AWSIAM)}
}

// Extensions go to the broker with a token, and are written as name=value with commas between.
// They are not a map, since SASL must stay comparable.
type Extensions string

var extensionForm = regexp.MustCompile(`^\s*([a-zA-Z]+)=([ -~]*[!-~])\s*$`)

// Map returns the values by name. Its error leaves the text out, which may be a misplaced secret.
func (e Extensions) Map() (map[string]string, error) {
	values := map[string]string{}
	for pair := range strings.FieldsFuncSeq(string(e), func(r rune) bool { return r == ',' }) {
		match := extensionForm.FindStringSubmatch(pair)
		if match == nil || match[1] == "auth" {
			return nil, errors.New("kafka.sasl.extensions must be written as logicalCluster=lkc-1,identityPoolId=pool-1; a name has only letters, and is not auth")
		}
		values[match[1]] = match[2]
	}
	return values, nil
}

// loginKey is a key of kafka.sasl, with the mechanisms that read it.
type loginKey struct {
	name, value string
	needed      bool
	mechanisms  []Mechanism
}

func (s SASL) keys() []loginKey {
	passwords, oauth := []Mechanism{Plain, ScramSHA256, ScramSHA512}, []Mechanism{OAuth}
	kerberos, aws := []Mechanism{Kerberos}, []Mechanism{AWSIAM}
	return []loginKey{
		{"user", s.User, true, passwords},
		{"password", string(s.Password), true, passwords},
		{"token_url", string(s.TokenURL), true, oauth},
		{"client_id", s.ClientID, true, oauth},
		{"client_secret", string(s.ClientSecret), true, oauth},
		{"token_ca_file", s.TokenCAFile, false, oauth},
		{"scope", s.Scope, false, oauth},
		{"extensions", string(s.Extensions), false, oauth},
		{"principal", s.Principal, true, kerberos},
		{"keytab", s.Keytab, true, kerberos},
		{"krb5_conf", s.Krb5Conf, false, kerberos},
		{"service_name", s.ServiceName, false, kerberos},
		{"aws_profile", s.AWSProfile, false, aws},
		{"aws_role", s.AWSRole, false, aws},
	}
}

func (s SASL) validate() error {
	if s.Mechanism == "" && s != (SASL{}) {
		return fmt.Errorf("kafka.sasl.mechanism is missing; give one of %s", strings.Join(s.Mechanism.Choices(), ", "))
	}
	for _, key := range s.keys() {
		switch read := slices.Contains(key.mechanisms, s.Mechanism); {
		case read && key.needed && key.value == "":
			return fmt.Errorf("kafka.sasl.%s is missing, and kafka.sasl.mechanism %s needs it; give it, or remove kafka.sasl", key.name, s.Mechanism)
		case !read && key.value != "":
			return fmt.Errorf("kafka.sasl.%s has no effect with kafka.sasl.mechanism %s; remove it, or choose %s", key.name, s.Mechanism, key.mechanisms[0])
		}
	}
	if s.TokenURL.check() != nil {
		return errors.New("kafka.sasl.token_url must be an https or http URL without a user or password")
	}
	if s.AWSRole != "" && !strings.HasPrefix(s.AWSRole, "arn:") {
		return errors.New("kafka.sasl.aws_role must be the role's ARN, such as arn:aws:iam::123456789012:role/binrelay")
	}
	_, err := s.Extensions.Map()
	return err
}
