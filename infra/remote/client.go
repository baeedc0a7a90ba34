package remote

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"binrelay/infra/protocol"
	"binrelay/shared/config"
	"binrelay/shared/fault"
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
	url string
	// peer names the function in errors, without the URL's query, which may hold a key.
	peer    string
	token   config.Secret
	maxBody int
	// event holds the attributes that all calls share.
	event protocol.Event
	http  *http.Client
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
	return &client{
		url: string(address), peer: fmt.Sprintf("the function at %s (%s)", parsed.Host+parsed.Path, setting),
		token: settings.Token, maxBody: int(settings.MaxBody),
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

// call is repeated as a whole, parts included, which is harmless for every type.
func (c *client) call(ctx context.Context, call protocol.Type, data protocol.Data) (protocol.Data, error) {
	return repeat(ctx, func() (protocol.Data, error) {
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
	})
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
