// Package registry talks to a schema registry that has Confluent's API.
package registry

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/sr"

	"binrelay/shared/fault"
)

// requestTimeout is far below the limit of a commit, so that a silent registry is not taken for a batch that is too slow.
const requestTimeout = 5 * time.Second

// Options say where the registry is, and how to log in.
type Options struct {
	URL, User, Password, Token string
	// TLS is called at the first request. TLSRemedy says what mends a failed handshake, or "" if a retry may.
	TLS       func() (*tls.Config, error)
	TLSRemedy func(error) string
}

// Client is safe for concurrent use. Its errors are transient unless they come from fault.Permanentf, and have no secret.
type Client struct {
	options Options
	connect func() (*sr.Client, error)
}

// New makes no request.
func New(options Options) *Client { return &Client{options, sync.OnceValues(options.connect)} }

func (o Options) connect() (*sr.Client, error) {
	if o.URL == "" {
		return nil, errors.New("registry.url is not set; give the address of the schema registry")
	}
	secure, err := o.TLS()
	if err != nil {
		return nil, fmt.Errorf("registry.tls.%w; name files that this process can read", err)
	}
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: secure, IdleConnTimeout: requestTimeout}
	// A redirect would turn a POST into a GET, or take the login elsewhere.
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	settings := []sr.ClientOpt{
		sr.URLs(o.URL), sr.UserAgent("binrelay"), sr.BearerToken(o.Token),
		sr.HTTPClient(&http.Client{Transport: transport, Timeout: requestTimeout, CheckRedirect: stay}),
	}
	if o.User != "" {
		settings = append(settings, sr.BasicAuth(o.User, o.Password))
	}
	return sr.NewClient(settings...)
}

// The registry's answers that callers tell apart. All are permanent.
var (
	ErrNotFound     = errors.New("not found")
	ErrIncompatible = errors.New("incompatible with an earlier version")
)

type version struct {
	Schema string `json:"schema"`
	ID     int    `json:"id,omitempty"`
}

func subjectPath(subject string) string { return "/subjects/" + url.PathEscape(subject) }

// Find returns the id of a schema that the subject has already.
func (c *Client) Find(ctx context.Context, subject, schema string) (int, error) {
	return c.post(ctx, subjectPath(subject), schema)
}

// Register adds a schema to the subject, and returns its id.
func (c *Client) Register(ctx context.Context, subject, schema string) (int, error) {
	return c.post(ctx, subjectPath(subject)+"/versions", schema)
}

func (c *Client) post(ctx context.Context, path, schema string) (int, error) {
	var answer struct {
		ID *int `json:"id"`
	}
	if err := c.do(ctx, http.MethodPost, path, version{Schema: schema}, &answer); err != nil {
		return 0, err
	}
	if answer.ID == nil {
		return 0, fault.Permanentf("the schema registry answered POST %s without an id; %s", path, checkURL)
	}
	return *answer.ID, nil
}

// Latest returns the subject's newest schema.
func (c *Client) Latest(ctx context.Context, subject string) (string, error) {
	var answer version
	err := c.do(ctx, http.MethodGet, subjectPath(subject)+"/versions/latest", nil, &answer)
	return answer.Schema, err
}

// Versions lists the numbers of the subject's versions.
func (c *Client) Versions(ctx context.Context, subject string) ([]int, error) {
	var numbers []int
	err := c.do(ctx, http.MethodGet, subjectPath(subject)+"/versions", nil, &numbers)
	return numbers, err
}

// Version returns the subject's schema that has the version number.
func (c *Client) Version(ctx context.Context, subject string, number int) (string, error) {
	var answer version
	err := c.do(ctx, http.MethodGet, fmt.Sprintf("%s/versions/%d", subjectPath(subject), number), nil, &answer)
	return answer.Schema, err
}

// Schema returns the schema that has the id.
func (c *Client) Schema(ctx context.Context, id int) (string, error) {
	var answer version
	err := c.do(ctx, http.MethodGet, fmt.Sprint("/schemas/ids/", id), nil, &answer)
	return answer.Schema, err
}

// Compatibility returns the registry's default level, such as BACKWARD.
func (c *Client) Compatibility(ctx context.Context) (string, error) {
	var answer struct {
		Level string `json:"compatibilityLevel"`
	}
	err := c.do(ctx, http.MethodGet, "/config", nil, &answer)
	if err == nil && answer.Level == "" {
		err = fault.Permanentf("the schema registry answered GET /config without a compatibility level; %s", checkURL)
	}
	return answer.Level, err
}

const checkURL = "check registry.url, which must include the path of Confluent's API, such as /apis/ccompat/v7"

// do keeps no cause of the network's in its errors, lest a caller explain it as a fault of the queue.
func (c *Client) do(ctx context.Context, method, path string, body, answer any) error {
	client, err := c.connect()
	if err != nil {
		return fault.Permanentf("%w", err)
	}
	if err = client.Do(ctx, method, path, body, answer); err == nil {
		return nil
	}
	if refusal, answered := errors.AsType[*sr.ResponseError](err); answered {
		return c.explain(method+" "+path, refusal)
	}
	if remedy := c.options.TLSRemedy(err); remedy != "" {
		return fault.Permanentf("TLS with the schema registry failed: %s; %s", err.Error(), remedy)
	}
	return fmt.Errorf("the schema registry does not answer: %s; check registry.url, and that the registry runs", err.Error())
}

func (c *Client) explain(request string, refusal *sr.ResponseError) error {
	said := strings.Join(strings.Fields(refusal.Message), " ")
	for _, secret := range []string{c.options.Password, c.options.Token} {
		if secret != "" {
			said = strings.ReplaceAll(said, secret, "***")
		}
	}
	status := refusal.StatusCode
	what := fmt.Sprintf("the schema registry answered %s with %d %.600q", request, status, cmp.Or(said, http.StatusText(status)))
	switch {
	case status >= http.StatusInternalServerError, status == http.StatusRequestTimeout, status == http.StatusTooManyRequests:
		return errors.New(what + "; see the registry's log")
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return fault.Permanentf("%s; correct registry.user and registry.password, or registry.token, and let that login read and write the subjects", what)
	case status == http.StatusConflict:
		return fault.Permanentf("%w", answerError{what, ErrIncompatible})
	case status == http.StatusNotFound:
		return fault.Permanentf("%w", answerError{what + "; " + checkURL, ErrNotFound})
	case status == http.StatusUnprocessableEntity:
		return fault.Permanentf("%s; check that the subject's mode is READWRITE, and that the registry takes Avro", what)
	}
	return fault.Permanentf("%s; %s", what, checkURL)
}

type answerError struct {
	text string
	kind error
}

func (e answerError) Error() string { return e.text }
func (e answerError) Unwrap() error { return e.kind }
