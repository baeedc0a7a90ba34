package config

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"strings"
)

// MinMaxBody is the least functions.max_body.
const MinMaxBody = 1 << 10

const (
	// defaultMaxBody is above the default messages.max_bytes, and below the
	// 32 MiB that Cloud Run takes.
	defaultMaxBody = 32e6
	maxMaxBody     = 256 << 20

	defaultBatch, minBatch, maxBatch = 4 << 20, 64 << 10, 64 << 20
)

// Functions says where the handlers run, and how they are reached. A handler
// without a URL runs in the caller's process.
type Functions struct {
	RouteURL URL    `yaml:"route_url"`
	DDLURL   URL    `yaml:"ddl_url"`
	Token    Secret `yaml:"token"`
	// AWSIAM makes the caller sign its calls, for Lambda's function URLs that are not public.
	AWSIAM bool `yaml:"aws_iam"`
	// MaxBody bounds the body of each call, and of each answer.
	MaxBody Size `yaml:"max_body"`
	// Batch is the estimated size of the messages in one call to route.
	Batch Size         `yaml:"batch"`
	TLS   FunctionsTLS `yaml:"tls"`
}

// FunctionsTLS names PEM files. Each side reads only its own, so both can share a configuration.
type FunctionsTLS struct {
	// CAFile replaces the system's authorities for the caller.
	CAFile string `yaml:"ca_file"`
	// CertFile and KeyFile make the host speak HTTPS.
	CertFile string `yaml:"cert_file"`
	KeyFile  string `yaml:"key_file"`
}

// BatchBytes is the estimated size of its messages at which a source closes a batch.
func (f Functions) BatchBytes() int {
	batch := int(cmp.Or(f.Batch, defaultBatch))
	if f.RouteURL == "" {
		return batch
	}
	// The rest is room for the event that fills the batch, and for its tables.
	return min(batch, int(f.MaxBody)*3/4)
}

func (f Functions) validate() error {
	switch {
	case f.MaxBody < MinMaxBody || f.MaxBody > maxMaxBody:
		return errors.New("functions.max_body must be from 1KiB to 256MiB")
	case f.Batch < minBatch || f.Batch > maxBatch:
		return errors.New("functions.batch must be from 64KiB to 64MiB")
	case strings.ContainsFunc(string(f.Token), func(r rune) bool { return r <= ' ' || r > '~' }):
		return errors.New("functions.token must be printable ASCII without spaces or line ends; `openssl rand -hex 32` makes one")
	case (f.TLS.CertFile == "") != (f.TLS.KeyFile == ""):
		return errors.New("functions.tls.cert_file and key_file go together; give both or neither")
	}
	for key, address := range map[string]URL{"route_url": f.RouteURL, "ddl_url": f.DDLURL} {
		if err := address.check(); err != nil {
			return fmt.Errorf("functions.%s %w", key, err)
		}
	}
	return nil
}

// URL is the address of a function or a token endpoint, or empty.
type URL string

// check leaves the text out of its error, since it may hold a password.
func (u URL) check() error {
	parsed, err := url.Parse(string(u))
	switch {
	case u == "":
		return nil
	case err != nil || parsed.Hostname() == "" || parsed.Scheme != "http" && parsed.Scheme != "https":
		return errors.New("must be an http or https URL, such as http://127.0.0.1:8080/route")
	case parsed.User != nil:
		return errors.New("must not hold a user or password; set functions.token")
	}
	return nil
}
