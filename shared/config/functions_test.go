package config

import (
	"strings"
	"testing"
)

func TestFunctionsMayBeSpelledOutAsEmpty(t *testing.T) {
	got, err := load(t, "functions:\n  route_url: \"\"\n  ddl_url: \"\"\n  token: \"\"\n")
	if err != nil || got.Pipelines[0].Functions != (Functions{MaxBody: defaultMaxBody, Batch: defaultBatch}) {
		t.Errorf("%v: %+v", err, got)
	}
}

func TestBadFunctionsAreNamedWithoutTheirSecrets(t *testing.T) {
	for settings, want := range map[string]string{
		"route_url: 127.0.0.1:8080/route":                "functions.route_url must be an http",
		"ddl_url: 'http://u:hunter2@127.0.0.1:8080/ddl'": "functions.ddl_url must not hold",
		"token: 'hunter2 '":                              "functions.token",
		"batch: 1GiB":                                    "functions.batch",
		"max_body: 100":                                  "functions.max_body",
		"tls: {cert_file: cert.pem}":                     "key_file",
	} {
		_, err := load(t, "functions: {"+settings+"}")
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want %q", settings, err, want)
		}
	}
}
