package remote

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"binrelay/infra/protocol"
	"binrelay/shared/change"
	"binrelay/shared/config"
	"binrelay/shared/fault"
	"binrelay/shared/login"
	"binrelay/shared/wait"
)

const (
	// repeatFor is how long a failed call is repeated. A new term costs more than
	// a repeat, but it alone cures a topic that was deleted.
	repeatFor             = 5 * time.Second
	firstPause, lastPause = 10 * time.Millisecond, 500 * time.Millisecond
)

// client calls one function for one pipeline. It is safe for concurrent use.
type client struct {
	stateInRedis bool
	url          string
	// peer names the function in errors, without the URL's query, which may hold a key.
	peer    string
	token   config.Secret
	aws     *login.AWS // nil unless calls are signed
	maxBody int
	// event holds the attributes that all calls share.
	event protocol.Event
	http  *http.Client
	pace  pacer
}

func newClient(pipeline config.Pipeline, setting string, address config.URL, timeout time.Duration) (*client, error) {
	settings := pipeline.Functions
	parsed, err := url.Parse(string(address))
	if err != nil {
		return nil, fmt.Errorf("%s is no URL", setting)
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	if transport.TLSClientConfig, err = (config.TLS{CAFile: settings.TLS.CAFile}).Client(); err != nil {
		return nil, fmt.Errorf("functions.tls.%w", err)
	}
	var aws *login.AWS
	if settings.AWSIAM {
		identity, err := login.NewAWS("", "")
		if err != nil {
			return nil, fmt.Errorf("functions.aws_iam: %w", err)
		}
		aws = &identity
	}
	return &client{
		url: string(address), peer: fmt.Sprintf("the function at %s (%s)", parsed.Host+parsed.Path, setting),
		token: settings.Token, aws: aws, maxBody: int(settings.MaxBody), stateInRedis: pipeline.StateInRedis(),
		event: protocol.Event{
			SpecVersion: protocol.SpecVersion, Source: "/binrelay/relay", Subject: pipeline.Name,
			Rules: protocol.FingerprintOf(pipeline), MaxBody: strconv.Itoa(int(settings.MaxBody)),
		},
		http: &http.Client{
			Transport: transport, Timeout: timeout,
			// The token and the rows go only where the configuration says.
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
	}, nil
}

// Close ends the connections.
func (c *client) Close() { c.http.CloseIdleConnections() }

// call is repeated as a whole, parts included, wherever that is harmless.
func (c *client) call(ctx context.Context, call protocol.Type, data protocol.Data) (protocol.Data, error) {
	try := func() (protocol.Data, error) {
		sent, err := protocol.Split(data, c.maxBody, func(chunk []byte) (protocol.Part, error) { return c.putPart(ctx, chunk) })
		if err != nil {
			return protocol.Data{}, err
		}
		answer, err := c.post(ctx, call, sent)
		if err != nil || answer.Media != protocol.PartsMedia {
			return answer, err
		}
		parts, err := protocol.ParseParts(answer.Bytes)
		if err != nil {
			return protocol.Data{}, fmt.Errorf("the answer of %s: %w", c.peer, err)
		}
		return parts.Join(func(part protocol.Part) ([]byte, error) { return c.getPart(ctx, part) })
	}
	// Another instance would not know what the failed call has sent. A new term makes them all look.
	if call == protocol.Commit && c.stateInRedis {
		return try()
	}
	return repeat(ctx, try)
}

// putPart and getPart repeat on their own too, or a call of many parts would never outlast occasional faults.
func (c *client) putPart(ctx context.Context, chunk []byte) (protocol.Part, error) {
	answer, err := repeat(ctx, func() (protocol.Data, error) {
		return c.post(ctx, protocol.PutPart, protocol.Data{Media: protocol.PartMedia, Bytes: chunk})
	})
	return decode[protocol.Part](c, answer, err)
}

func (c *client) getPart(ctx context.Context, part protocol.Part) ([]byte, error) {
	data, err := protocol.JSON(part)
	if err != nil {
		return nil, err
	}
	answer, err := repeat(ctx, func() (protocol.Data, error) { return c.post(ctx, protocol.GetPart, data) })
	return answer.Bytes, err
}

// repeat tries until it succeeds, fails for good, or has failed for repeatFor.
func repeat(ctx context.Context, try func() (protocol.Data, error)) (protocol.Data, error) {
	answer, err := try()
	deadline := time.Now().Add(repeatFor)
	for pause := firstPause; err != nil && !fault.IsPermanent(err) && time.Now().Before(deadline); pause = min(2*pause, lastPause) {
		if !wait.For(ctx, pause) {
			break
		}
		answer, err = try()
	}
	return answer, err
}

// post sends one event, and returns the data of the event that answers it.
func (c *client) post(ctx context.Context, call protocol.Type, data protocol.Data) (protocol.Data, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.url, bytes.NewReader(data.Bytes))
	if err != nil {
		return protocol.Data{}, c.unreached(err)
	}
	event := c.event
	event.ID, event.Type = rand.Text(), call
	request.Header = event.Header(data.Media)
	if err := c.authorize(request, data.Bytes); err != nil {
		return protocol.Data{}, fmt.Errorf("sign a call to %s: %w", c.peer, err)
	}
	response, err := c.send(request)
	if err != nil {
		return protocol.Data{}, c.unreached(err)
	}
	defer response.Body.Close()
	answer := protocol.Data{Media: response.Header.Get("Content-Type")}
	if answer.Bytes, err = io.ReadAll(io.LimitReader(response.Body, protocol.MaxWholeBytes)); err != nil {
		return protocol.Data{}, c.unreached(err)
	}
	// Without this a web server's "200 OK" could pass for a pipeline that has no mark.
	answered := protocol.EventOf(response.Header).Type == call.Answer()
	if answered && (response.StatusCode == http.StatusOK || response.StatusCode == http.StatusConflict) {
		return answer, nil
	}
	return protocol.Data{}, c.refused(response.StatusCode, answer)
}

func (c *client) authorize(request *http.Request, body []byte) error {
	if c.aws != nil {
		request.Header.Set(protocol.TokenHeader, string(c.token))
		return c.aws.SignForLambda(request, body)
	}
	if c.token != "" {
		request.Header.Set("Authorization", "Bearer "+string(c.token))
	}
	return nil
}

// forbidden is the remedy for a 403 that is not binrelay's. Lambda's own answer is left out, since it can quote the token.
func (c *client) forbidden() string {
	if c.aws == nil {
		return "check the URL and what stands before the function; a function URL of Lambda that is not public needs functions.aws_iam: true"
	}
	return "allow lambda:InvokeFunctionUrl and lambda:InvokeFunction to the AWS identity that binrelay runs as, and check its keys and this machine's clock"
}

func (c *client) unreached(err error) error {
	if withURL, has := errors.AsType[*url.Error](err); has {
		err = withURL.Err
	}
	if errors.As(err, new(*tls.CertificateVerificationError)) || errors.Is(err, http.ErrSchemeMismatch) {
		return fault.Permanentf("%s: %w; check the URL's scheme and host, and functions.tls on both sides", c.peer, err)
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("no answer from %s: %w (%s); check the URL, and that the function is up", c.peer, change.ErrTooSlow, c.http.Timeout)
	}
	return fmt.Errorf("no answer from %s: %w; check the URL, and that the function is up", c.peer, err)
}

// refused makes the error for a status, permanent unless calling again may help.
func (c *client) refused(status int, answer protocol.Data) error {
	transient := status >= http.StatusInternalServerError || status == http.StatusRequestTimeout || status == http.StatusTooManyRequests
	var problem protocol.Problem
	if answer.Media != protocol.ProblemMedia || json.Unmarshal(answer.Bytes, &problem) != nil {
		problem.Detail = "that is not binrelay's answer, so check the URL and what stands before the function"
		if status == http.StatusForbidden {
			problem.Detail = c.forbidden()
		}
		if status == http.StatusRequestEntityTooLarge {
			problem.Detail = "lower functions.max_body to what the platform or proxy takes"
		}
		if status == http.StatusGatewayTimeout || status == http.StatusRequestTimeout {
			return fmt.Errorf("%s answered %d: %w at what stands before the function", c.peer, status, change.ErrTooSlow)
		}
		// Gateways say "not found" while a route is being replaced.
		transient = transient || status == http.StatusNotFound
	}
	errorf := fault.Permanentf
	if transient {
		errorf = fmt.Errorf
	}
	return errorf("%s answered %d: %w", c.peer, status, problem.Err())
}
