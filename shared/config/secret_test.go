package config_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"binrelay/shared/config"
)

func writeFile(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestEverySecretMayComeFromAFile(t *testing.T) {
	const secret = " ${not}: expanded "
	file := writeFile(t, secret+"\r\n")
	path := writeFile(t, "mysql: {password_file: '${FILE}'}\nredis: {url_file: "+file+"}\nkafka: {sasl: {mechanism: PLAIN, user: u, password: old}}")
	settings, err := config.Load(path, []string{"FILE=" + file, "BINRELAY_KAFKA_SASL_PASSWORD_FILE=" + file})
	if err != nil {
		t.Fatal(err)
	}
	p := settings.Pipelines[0]
	for i, got := range []config.Secret{p.MySQL.Password, p.Redis.URL, p.Kafka.SASL.Password} {
		if got != secret {
			t.Errorf("secret %d = %q", i, string(got))
		}
	}
}

func TestIncompleteLoginsAreRefused(t *testing.T) {
	const oauth = "BINRELAY_KAFKA_SASL_MECHANISM=OAUTHBEARER;BINRELAY_KAFKA_SASL_CLIENT_ID=a;BINRELAY_KAFKA_SASL_CLIENT_SECRET=hunter2;BINRELAY_KAFKA_SASL_"
	for variables, want := range map[string]string{
		"BINRELAY_MYSQL_PASSWORD_FILE=" + filepath.Join(t.TempDir(), "absent"):           "BINRELAY_MYSQL_PASSWORD_FILE: open",
		"BINRELAY_KAFKA_SASL_PASSWORD=hunter2":                                           "kafka.sasl.mechanism is missing",
		"BINRELAY_KAFKA_SASL_MECHANISM=NTLM":                                             "not one of PLAIN",
		"BINRELAY_KAFKA_SASL_MECHANISM=GSSAPI":                                           "kafka.sasl.principal is missing",
		"BINRELAY_KAFKA_SASL_MECHANISM=AWS_MSK_IAM;BINRELAY_KAFKA_SASL_PASSWORD=hunter2": "kafka.sasl.password has no effect",
		"BINRELAY_KAFKA_SASL_MECHANISM=AWS_MSK_IAM;BINRELAY_KAFKA_SASL_AWS_ROLE=hunter2": "must be the role's ARN",
		oauth + "TOKEN_URL=https://a:hunter2@127.0.0.1/":                                 "kafka.sasl.token_url must be",
		oauth + "TOKEN_URL=https://127.0.0.1/;BINRELAY_KAFKA_SASL_EXTENSIONS=hunter2":    "kafka.sasl.extensions must be",
		"BINRELAY_KAFKA_SASL_MECHANISM=PLAIN;BINRELAY_KAFKA_SASL_USER=u":                 "kafka.sasl.password is missing",
	} {
		_, err := config.Load("", strings.Split(variables, ";"))
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: %v, want %q", variables, err, want)
		}
	}
}

func TestAnyKeyTurnsTLSOnUnlessDisabled(t *testing.T) {
	for settings, want := range map[config.TLS]bool{
		{}: false, {Enabled: "true"}: true, {CAFile: "ca.pem"}: true, {Enabled: "false", CAFile: "ca.pem"}: false,
	} {
		if settings.On() != want {
			t.Errorf("%+v: On() = %t", settings, !want)
		}
	}
}
