package config

import (
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	"binrelay/shared/fault"
)

func TestMistakesInTheRegistrysSettingsAreRefused(t *testing.T) {
	const local = "REGISTRY_URL=http://127.0.0.1:1 "
	for settings, want := range map[string]string{
		"":                            "registry.url is missing",
		"REGISTRY_URL=127.0.0.1:8081": "must be an address",
		"REGISTRY_URL=http://a:hunter2@127.0.0.1:1":                              "no login",
		local + "REGISTRY_PASSWORD=hunter2":                                      "go together",
		local + "REGISTRY_USER=a REGISTRY_PASSWORD=hunter2 REGISTRY_TOKEN=other": "one of the two logins",
		local + "REGISTRY_TLS_ENABLED=true":                                      "https://",
		local + "REGISTRY_SUBJECTS=record":                                       "topic-record",
		local + "MYSQL_ACCEPT_PARTIAL_ROWS=true":                                 "would read as NULL",
	} {
		environment := []string{"BINRELAY_MESSAGES_FORMAT=debezium-avro"}
		for setting := range strings.FieldsSeq(settings) {
			environment = append(environment, "BINRELAY_"+setting)
		}
		if _, err := Load("", environment); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s gives %v, want %q", settings, err, want)
		}
	}
}

func TestOnlyARegistryThatIsAwayIsATransientFault(t *testing.T) {
	// The first part of the URL's path is the status to answer with.
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		status, err := strconv.Atoi(strings.TrimSuffix(r.URL.Path[1:], "/subjects/s/versions"))
		if err != nil {
			panic(http.ErrAbortHandler)
		}
		w.Header().Set("Location", "/200/subjects/s/versions")
		w.WriteHeader(status)
		_, _ = w.Write([]byte("{}")) // the client's error tells if it failed
	}))
	defer server.Close()
	for _, c := range []struct {
		url, words string
		permanent  bool
	}{
		{"http://127.0.0.1:1", "does not answer", false}, {"https://127.0.0.1:1", "does not answer", false}, {server.URL + "/cut", "does not answer", false},
		{server.URL + "/503", "503", false}, {server.URL + "/429", "429", false},
		{server.URL + "/403", "registry.token", true}, {server.URL + "/404", "/apis/ccompat/v7", true}, {server.URL + "/422", "READWRITE", true},
		{server.URL + "/302", "302", true}, {server.URL + "/200", "without an id", true},
	} {
		_, err := Registry{URL: c.url}.Client().Register(t.Context(), "s", `"int"`)
		if err == nil || fault.IsPermanent(err) != c.permanent || !strings.Contains(err.Error(), c.words) {
			t.Errorf("%s gives %v, want %q and permanent: %t", c.url, err, c.words, c.permanent)
		}
	}
}
