package config

import (
	"cmp"
	"maps"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
)

const jaasKey = "kafka.sasl.jaas.config"

var (
	jaasOption = regexp.MustCompile(`([\w.]+)\s*=\s*(?:"((?:\\.|[^"\\])*)"|'([^']*)'|([^\s;]+))`)
	jaasEscape = regexp.MustCompile(`\\(.)`)
	// jaasComment also matches quoted text, within which no comment begins.
	jaasComment = regexp.MustCompile(`(?s)"(?:\\.|[^"\\])*"|//[^\n]*|/\*.*?\*/`)
	jaasClient  = regexp.MustCompile(`\bKafkaClient\s*\{((?:"(?:\\.|[^"\\])*"|[^}"])*)\}`)

	// knownHandler matches the Java classes whose logins binrelay has too.
	knownHandler = regexp.MustCompile(`^(org\.apache\.kafka\.common\.security\.oauthbearer\.(secured\.)?OAuthBearerLoginCallbackHandler|` +
		`io\.strimzi\.kafka\.oauth\.client\.JaasClientOauthLoginCallbackHandler|software\.amazon\.msk\.auth\.iam\.IAMClientCallbackHandler)$`)
)

// jaas is the options of a Java login module, and the key that gave them.
type jaas struct {
	key     string
	options map[string]string
}

func parseJAAS(key, text string) jaas {
	module := jaas{key, map[string]string{}}
	for _, option := range jaasOption.FindAllStringSubmatch(text, -1) {
		module.options[option[1]] = jaasEscape.ReplaceAllString(option[2], "$1") + option[3] + option[4]
	}
	return module
}

// kerberosKey returns one of Canal's own keys for Kerberos, which have had several names.
func (k *canalKeys) kerberosKey(name string) string {
	before115 := "canal.mq.kafka.kerberos." + strings.Replace(name, ".file", "FilePath", 1)
	return k.firstSet("canal.mq.kafka.kerberos."+name, k.firstSet(before115, "kafka.kerberos."+name))
}

func (k *canalKeys) usesKerberosFiles() bool { return k.flag(k.kerberosKey("enable"), false) }

func (k *canalKeys) kafkaSASL() SASL {
	const mechanismKey = "kafka.sasl.mechanism"
	var mechanism Mechanism
	k.fail(mechanismKey, setScalar(reflect.ValueOf(&mechanism).Elem(), cmp.Or(k.text(mechanismKey), string(Kerberos))))
	// Canal expands no ${…} here, so a password may contain one.
	k.read[jaasKey] = true
	module := parseJAAS(jaasKey, k.entries[jaasKey].Value)
	switch mechanism {
	case OAuth:
		return k.oauthLogin(module)
	case Kerberos:
		return k.kerberosLogin(module)
	case AWSIAM:
		return k.awsLogin(module)
	default:
		sasl := SASL{Mechanism: mechanism, User: module.options["username"], Password: Secret(module.options["password"])}
		if (sasl.User == "" || sasl.Password == "") && !k.overridden("BINRELAY_KAFKA_SASL_PASSWORD") {
			k.failf(jaasKey, `has no username="…" and password="…"; add them, or set BINRELAY_KAFKA_SASL_USER and BINRELAY_KAFKA_SASL_PASSWORD`)
		}
		return sasl
	}
}

// oauthLogin reads the options of Kafka's own handler, and of Strimzi's.
func (k *canalKeys) oauthLogin(module jaas) SASL {
	const urlKey, credentials = "kafka.sasl.oauthbearer.token.endpoint.url", "kafka.sasl.oauthbearer.client.credentials.client."
	options := module.options
	var extensions []string
	for _, name := range slices.Sorted(maps.Keys(options)) {
		if extension, is := strings.CutPrefix(name, "extension_"); is {
			extensions = append(extensions, extension+"="+options[name])
		}
	}
	sasl := SASL{
		Mechanism:    OAuth,
		TokenURL:     URL(cmp.Or(k.text(urlKey), options["oauth.token.endpoint.uri"])),
		ClientID:     cmp.Or(k.text(credentials+"id"), options["clientId"], options["oauth.client.id"]),
		ClientSecret: cmp.Or(k.secret(credentials+"secret"), Secret(options["clientSecret"]), Secret(options["oauth.client.secret"])),
		Scope:        cmp.Or(k.text("kafka.sasl.oauthbearer.scope"), options["scope"], options["oauth.scope"]),
		Extensions:   Extensions(strings.Join(extensions, ",")),
	}
	if sasl.TokenURL == "" && !k.overridden("BINRELAY_KAFKA_SASL_TOKEN_URL") {
		k.failf(urlKey, "is missing, and kafka.sasl.mechanism OAUTHBEARER needs it; add it, or set BINRELAY_KAFKA_SASL_TOKEN_URL")
	}
	if (sasl.ClientID == "" || sasl.ClientSecret == "") && !k.overridden("BINRELAY_KAFKA_SASL_CLIENT_SECRET") {
		k.failf(jaasKey, `has no clientId="…" and clientSecret="…"; add them, or set BINRELAY_KAFKA_SASL_CLIENT_ID and BINRELAY_KAFKA_SASL_CLIENT_SECRET`)
	}
	const caFile = "BINRELAY_KAFKA_SASL_TOKEN_CA_FILE"
	store := cmp.Or(options["ssl.truststore.location"], options["oauth.ssl.truststore.location"])
	if strings.EqualFold(cmp.Or(options["ssl.truststore.type"], options["oauth.ssl.truststore.type"]), "PEM") {
		sasl.TokenCAFile = k.pathFromBin(store)
	} else if store != "" && !k.overridden(caFile) {
		k.failf(jaasKey, "names a trust store, but %s%s", asPEM, caFile)
	}
	return sasl
}

func (k *canalKeys) kerberosLogin(module jaas) SASL {
	sasl := SASL{Mechanism: Kerberos}
	if k.usesKerberosFiles() {
		sasl.Krb5Conf = k.pathFromBin(k.text(k.kerberosKey("krb5.file")))
		if len(module.options) == 0 && !k.overridden("BINRELAY_KAFKA_SASL_KEYTAB") {
			module = k.jaasFile(k.kerberosKey("jaas.file"))
		}
	}
	sasl.Principal, sasl.Keytab = module.options["principal"], k.pathFromBin(module.options["keyTab"])
	sasl.ServiceName = cmp.Or(module.options["serviceName"], k.text("kafka.sasl.kerberos.service.name"))
	if (sasl.Principal == "" || sasl.Keytab == "") && !k.overridden("BINRELAY_KAFKA_SASL_KEYTAB") {
		k.failf(module.key, `has no principal="…" and keyTab="…", which GSSAPI needs, the default of kafka.sasl.mechanism; a ticket cache cannot be read, `+
			`so add them, or set BINRELAY_KAFKA_SASL_PRINCIPAL and BINRELAY_KAFKA_SASL_KEYTAB`)
	}
	return sasl
}

// jaasFile reads the section KafkaClient of the file that a key names.
func (k *canalKeys) jaasFile(key string) jaas {
	path := k.pathFromBin(k.text(key))
	if path == "" {
		k.failf(key, "is missing, and Kerberos needs it; name the file that has the section KafkaClient")
		return jaas{key: key}
	}
	text, err := readText(path)
	k.fail(key, err)
	text = jaasComment.ReplaceAllStringFunc(text, func(match string) string {
		if strings.HasPrefix(match, `"`) {
			return match
		}
		return " "
	})
	section := jaasClient.FindStringSubmatch(text)
	if section == nil {
		k.failf(key, "%s has no section KafkaClient { … }; add it", path)
		return jaas{key: key}
	}
	return parseJAAS(key, section[1])
}

// pathFromBin resolves a path as Canal does, which runs in its bin folder. The conf folder may have another name by now.
func (k *canalKeys) pathFromBin(path string) string {
	if k.program == maxwellProgram {
		return path // relative to the working directory, as in Maxwell
	}
	if inConf, is := strings.CutPrefix(path, "../conf/"); is {
		return filepath.Join(k.path, inConf)
	}
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(k.path, "..", "bin", path)
}

func (k *canalKeys) awsLogin(module jaas) SASL {
	for _, name := range []string{"awsRoleAccessKeyId", "awsRoleExternalId"} {
		if module.options[name] != "" {
			k.failf(jaasKey, "has %s, which binrelay lacks; describe the role in a profile of AWS's config file, and name that with awsProfileName", name)
		}
	}
	return SASL{Mechanism: AWSIAM, AWSProfile: module.options["awsProfileName"], AWSRole: module.options["awsRoleArn"]}
}
