package secured_test

import (
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"binrelay/tests/assert"
	"binrelay/tests/rig"
)

// issuer is an OAuth server for the client rig.User. A token's audience is the scope that was asked for.
type issuer struct {
	*httptest.Server

	key  *rsa.PrivateKey
	away atomic.Bool
}

var encode = base64.RawURLEncoding.EncodeToString

// tokenStart is how every token begins.
var tokenStart = encode([]byte(`{"alg":"RS256","kid":"only"}`))

func startIssuer(t *testing.T) *issuer {
	t.Helper()
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	assert.NoError(t, err)
	i, routes := &issuer{key: key}, http.NewServeMux()
	routes.HandleFunc("POST /token", i.issue)
	routes.HandleFunc("GET /keys", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"keys":[{"kty":"RSA","kid":"only","use":"sig","alg":"RS256","e":"AQAB","n":%q}]}`, encode(key.N.Bytes()))
	})
	i.Server = httptest.NewServer(routes)
	t.Cleanup(i.Close)
	return i
}

func (i *issuer) issue(w http.ResponseWriter, request *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	client, secret, _ := request.BasicAuth()
	if i.away.Load() {
		w.WriteHeader(http.StatusServiceUnavailable)
		return
	}
	if client != rig.User || secret != rig.Password || request.FormValue("grant_type") != "client_credentials" {
		w.WriteHeader(http.StatusUnauthorized)
		fmt.Fprintf(w, `{"error":"invalid_client","error_description":"%s is wrong"}`, secret)
		return
	}
	now := time.Now()
	signed := tokenStart + "." + encode(fmt.Appendf(nil, `{"iss":"test","aud":%q,"sub":%q,"iat":%d,"exp":%d}`,
		request.FormValue("scope"), client, now.Unix(), now.Add(ticketLife).Unix()+1))
	digest := sha256.Sum256([]byte(signed))
	signature, _ := rsa.SignPKCS1v15(nil, i.key, crypto.SHA256, digest[:])
	fmt.Fprintf(w, `{"access_token":"%s.%s","token_type":"Bearer","expires_in":%d}`, signed, encode(signature), int(ticketLife.Seconds()))
}
