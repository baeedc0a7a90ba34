// Package lambda runs the functions, and scheduled commands, on AWS Lambda.
package lambda

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"log/slog"
	"net/http"

	"github.com/aws/aws-lambda-go/events"
	awslambda "github.com/aws/aws-lambda-go/lambda"

	"binrelay/infra/host"
	"binrelay/shared/config"
)

// maxBody keeps a body, once in base64, within Lambda's 6 MiB.
const maxBody = 4 << 20

// Serve answers the calls of a function URL. It returns only an error of configuration.
func Serve(pipelines []config.Pipeline, functions []host.Function, log *slog.Logger) error {
	for i := range pipelines {
		settings := &pipelines[i].Functions
		if settings.Token == "" {
			return errors.New("a function URL may be public, and then anyone could write to the queue; set functions.token here and at the relay")
		}
		settings.MaxBody = min(settings.MaxBody, maxBody)
	}
	h, err := host.New(pipelines, functions, log)
	if err != nil {
		return err
	}
	// Not the library's lambdaurl: it streams its answers, which a function URL in a VPC cannot.
	awslambda.Start(func(ctx context.Context, event events.LambdaFunctionURLRequest) (events.LambdaFunctionURLResponse, error) {
		request, err := requestOf(ctx, event)
		if err != nil {
			return events.LambdaFunctionURLResponse{}, fmt.Errorf("the event is not that of a function URL: %w", err)
		}
		return responseOf(h.Answer(request)), nil
	})
	return nil
}

// Schedule runs the job at each invocation, whatever its event. It does not return.
func Schedule(job func(context.Context) error) { awslambda.Start(job) }

func requestOf(ctx context.Context, event events.LambdaFunctionURLRequest) (*http.Request, error) {
	body := []byte(event.Body)
	if event.IsBase64Encoded {
		var err error
		if body, err = base64.StdEncoding.DecodeString(event.Body); err != nil {
			return nil, err
		}
	}
	request, err := http.NewRequestWithContext(ctx, event.RequestContext.HTTP.Method, "/", bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.URL.Path = event.RawPath
	for name, value := range event.Headers {
		request.Header.Set(name, value)
	}
	return request, nil
}

// responseOf always uses base64, whose size does not depend on what the body holds.
func responseOf(answer host.Answer) events.LambdaFunctionURLResponse {
	headers := map[string]string{}
	for name := range answer.Header {
		headers[name] = answer.Header.Get(name)
	}
	return events.LambdaFunctionURLResponse{
		StatusCode: answer.Status, Headers: headers, Body: base64.StdEncoding.EncodeToString(answer.Body), IsBase64Encoded: true,
	}
}
