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

	"binrelay/infra/protocol"
	"binrelay/shared/change"
	"binrelay/shared/fault"
)

// post sends one event, and returns the data of the event that answers it.
func (c *client) post(ctx context.Context, call protocol.Type, data protocol.Data) (protocol.Data, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.url, bytes.NewReader(data.Bytes))
	if err != nil {
		return protocol.Data{}, c.unreached(err)
	}
	event := c.event
	event.ID, event.Type = rand.Text(), call
	request.Header = event.Header(data.Media)
	if c.token != "" {
		request.Header.Set("Authorization", "Bearer "+string(c.token))
	}
	response, err := c.http.Do(request)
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
