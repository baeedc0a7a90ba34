package login

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/oauth"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"binrelay/shared/config"
	"binrelay/shared/fault"
)

// requestTimeout is far below the limit of a commit, so that a silent endpoint is not taken for a batch that is too slow.
const requestTimeout = 5 * time.Second

// oauthLogin gets tokens by the grant "client credentials".
type oauthLogin struct {
	grant      clientcredentials.Config
	extensions map[string]string
	http       *http.Client

	fetching turn
	current  atomic.Pointer[token]
	// worked is set once a broker has accepted a token.
	worked atomic.Bool
}

type token struct {
	text             string
	renewAt, expires time.Time
}

func newOAuth(settings config.SASL) (sasl.Mechanism, error) {
	extensions, err := settings.Extensions.Map()
	if err != nil {
		return nil, err
	}
	secure, err := config.TLS{CAFile: settings.TokenCAFile}.Client()
	if err != nil {
		return nil, fmt.Errorf("kafka.sasl.token_%w", err)
	}
	return &oauthLogin{
		grant: clientcredentials.Config{
			TokenURL: string(settings.TokenURL), ClientID: settings.ClientID, ClientSecret: string(settings.ClientSecret),
			Scopes: strings.Fields(settings.Scope), AuthStyle: oauth2.AuthStyleInHeader, // as Kafka's own client sends them
		},
		extensions: extensions, fetching: make(turn, 1),
		http: &http.Client{
			Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: secure, DisableKeepAlives: true},
			Timeout:   requestTimeout,
			// The secret goes only where the configuration says.
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
	}, nil
}

func (*oauthLogin) Name() string { return string(config.OAuth) }

func (l *oauthLogin) Authenticate(ctx context.Context, broker string) (sasl.Session, []byte, error) {
	t, err := l.token(ctx)
	if err != nil {
		return nil, nil, err
	}
	_, first, err := oauth.Auth{Token: t.text, Extensions: l.extensions}.AsMechanism().Authenticate(ctx, broker)
	return oauthSession{l, t}, first, err
}

// token renews after half of a token's life, since a client logs in again shortly before its end.
// While the endpoint is away, the old token serves for as long as it lasts.
func (l *oauthLogin) token(ctx context.Context) (*token, error) {
	if err := l.fetching.take(ctx); err != nil {
		return nil, err
	}
	defer l.fetching.end()
	old, asked := l.current.Load(), time.Now()
	if old != nil && asked.Before(old.renewAt) && old.lasts() {
		return old, nil
	}
	answer, err := l.grant.Token(context.WithValue(ctx, oauth2.HTTPClient, l.http))
	if err != nil {
		if err = l.explain(err); old == nil || !old.lasts() || fault.IsPermanent(err) {
			return nil, err
		}
		l.current.CompareAndSwap(old, &token{old.text, time.Now().Add(requestTimeout), old.expires})
		return old, nil
	}
	fresh := &token{text: answer.AccessToken, expires: answer.Expiry}
	if fresh.expires.IsZero() {
		fresh.expires = claimsOf(fresh.text).expiry()
	}
	fresh.renewAt = asked.Add(fresh.expires.Sub(asked) / 2)
	l.current.Store(fresh)
	return fresh, nil
}

// lasts reports whether the token will outlive a login. One without a known expiry is used once.
func (t *token) lasts() bool { return time.Until(t.expires) > 2*time.Second }

// explain quotes no answer whole: it may repeat the secret, or contain a token.
func (l *oauthLogin) explain(err error) error {
	if failed, is := errors.AsType[*url.Error](err); is {
		cause := failed.Err.Error() // without the URL, whose query may contain a key
		if config.TLSRemedy("", err) != "" || errors.Is(err, http.ErrSchemeMismatch) {
			return fault.Permanentf("TLS with kafka.sasl.token_url failed: %s; check the URL's scheme and host, and kafka.sasl.token_ca_file", cause)
		}
		return fmt.Errorf("no answer from kafka.sasl.token_url: %s; check the URL, and that the token endpoint is up", cause)
	}
	refusal, is := errors.AsType[*oauth2.RetrieveError](err)
	if !is {
		return errors.New("the answer of kafka.sasl.token_url has no access token; check that the URL is that of the token endpoint")
	}
	status := refusal.Response.StatusCode
	hide := strings.NewReplacer(l.grant.ClientSecret, "***", url.QueryEscape(l.grant.ClientSecret), "***")
	answer := fmt.Sprintf("kafka.sasl.token_url answered %d", status)
	if reason := strings.TrimSpace(hide.Replace(refusal.ErrorCode + " " + refusal.ErrorDescription)); reason != "" {
		answer += fmt.Sprintf(" %.300q", reason)
	}
	// Gateways say "not found" while a route is being replaced.
	if status >= http.StatusInternalServerError || status == http.StatusTooManyRequests || status == http.StatusRequestTimeout || status == http.StatusNotFound {
		return fmt.Errorf("%s; check the URL, and that the token endpoint is up", answer)
	}
	return fault.Permanentf("%s; check the URL, kafka.sasl.client_id, kafka.sasl.client_secret and kafka.sasl.scope", answer)
}

// oauthSession stands in for franz-go's, to say which token was refused. A broker says only "invalid_token".
type oauthSession struct {
	login *oauthLogin
	token *token
}

func (s oauthSession) Challenge(refusal []byte) (done bool, reply []byte, err error) {
	if len(refusal) == 0 {
		s.login.worked.Store(true)
		return true, nil, nil
	}
	s.login.current.CompareAndSwap(s.token, nil)
	cause := fmt.Sprintf("the broker refused the token (%.200s), which %s", strings.ReplaceAll(string(refusal), s.token.text, "***"), claimsOf(s.token.text))
	if s.login.worked.Load() {
		// The issuer may have a new key, which the token or the broker lacks.
		return false, nil, fmt.Errorf("%s; earlier tokens were accepted, so a new one will be tried", cause)
	}
	return false, nil, fault.Permanentf("%w %s; %s", kerr.SaslAuthenticationFailed, cause, Remedy(config.OAuth))
}

// claims are the parts of a JWT that a broker checks. They are zero for any other token.
type claims struct {
	Issuer   string          `json:"iss"`
	Subject  string          `json:"sub"`
	Audience json.RawMessage `json:"aud"` // a string or a list
	Expires  float64         `json:"exp"`
}

func claimsOf(token string) (c claims) {
	if parts := strings.Split(token, "."); len(parts) == 3 {
		payload, _ := base64.RawURLEncoding.DecodeString(parts[1])
		_ = json.Unmarshal(payload, &c) // what cannot be read stays zero
	}
	return c
}

func (c claims) expiry() time.Time { return time.Unix(int64(c.Expires), 0).UTC() }

func (c claims) String() string {
	if c.Expires == 0 {
		return "is no JWT with an expiry"
	}
	return fmt.Sprintf("has the issuer %q, the audience %s, the subject %q and the expiry %s",
		c.Issuer, cmp.Or(string(c.Audience), `""`), c.Subject, c.expiry().Format(time.RFC3339))
}
