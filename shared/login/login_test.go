package login

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"binrelay/shared/config"
	"binrelay/shared/fault"
	"binrelay/tests/assert"
)

// endpoint numbers its tokens, and answers with its status.
type endpoint struct{ status, issued atomic.Int32 }

func (e *endpoint) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Location", "/elsewhere")
	w.WriteHeader(int(e.status.Load()))
	fmt.Fprintf(w, `{"access_token":"hunter%d","expires_in":3600}`, e.issued.Add(1))
}

func startEndpoint(t *testing.T, start func(http.Handler) *httptest.Server) (*endpoint, *oauthLogin) {
	t.Helper()
	e := &endpoint{}
	e.status.Store(http.StatusOK)
	server := start(e)
	t.Cleanup(server.Close)
	made, err := newOAuth(config.SASL{TokenURL: config.URL(server.URL + "?key=hunter"), ClientID: "id", ClientSecret: "hunter", Extensions: "a=1, b=2"})
	assert.NoError(t, err)
	return e, made.(*oauthLogin)
}

func wantFault(t *testing.T, err error, permanent bool, words string) {
	t.Helper()
	if err == nil || fault.IsPermanent(err) != permanent || !strings.Contains(err.Error(), words) || strings.Contains(err.Error(), "hunter") {
		t.Errorf("got %v, want %q without a secret, permanent: %t", err, words, permanent)
	}
}

func TestATokenIsSharedAndOutlastsItsEndpoint(t *testing.T) {
	e, l := startEndpoint(t, httptest.NewServer)
	logIn := func(wantToken, answer string) error {
		t.Helper()
		session, first, err := l.Authenticate(t.Context(), "")
		assert.NoError(t, err)
		assert.Contains(t, string(first), "Bearer "+wantToken+"\x01a=1\x01b=2\x01")
		_, _, err = session.Challenge([]byte(answer))
		return err
	}
	wantFault(t, logIn("hunter1", "invalid_token hunter1"), true, "invalid_token")
	assert.NoError(t, logIn("hunter2", ""))
	wantFault(t, logIn("hunter2", "invalid_token"), false, "earlier tokens were accepted")
	assert.NoError(t, logIn("hunter3", ""))

	e.status.Store(http.StatusServiceUnavailable)
	l.current.Load().renewAt = time.Now()
	assert.NoError(t, logIn("hunter3", ""))
	assert.Equal(t, e.issued.Load(), 4)
	l.current.Load().expires = time.Now()
	_, err := l.token(t.Context())
	wantFault(t, err, false, "503")
}

func TestAnEndpointsFaultsAreTransientOrPermanent(t *testing.T) {
	e, l := startEndpoint(t, httptest.NewServer)
	for status, permanent := range map[int32]bool{307: true, 400: true, 401: true, 404: false, 429: false, 500: false} {
		e.status.Store(status)
		_, err := l.token(t.Context())
		wantFault(t, err, permanent, fmt.Sprint(status))
	}
	_, l = startEndpoint(t, httptest.NewTLSServer)
	_, err := l.token(t.Context())
	wantFault(t, err, true, "kafka.sasl.token_ca_file")
	_, l = startEndpoint(t, func(http.Handler) *httptest.Server {
		return httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	})
	_, err = l.token(t.Context())
	wantFault(t, err, false, "no answer")
}

func TestADamagedKeytabIsNotQuoted(t *testing.T) {
	keytab := filepath.Join(t.TempDir(), "keytab")
	assert.NoError(t, os.WriteFile(keytab, []byte("\x05\x02\x00\x00\x01\x00hunter"), 0o600))
	_, err := Kafka(config.SASL{Mechanism: config.Kerberos, Principal: "a@B", Keytab: keytab, Krb5Conf: os.DevNull})
	wantFault(t, err, false, "is no keytab")
}
