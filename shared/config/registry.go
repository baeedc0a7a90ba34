package config

import (
	"errors"
	"net/url"

	"binrelay/shared/format/debezium"
	"binrelay/shared/registry"
)

// Registry is the schema registry for Avro.
type Registry struct {
	URL      string `yaml:"url"`
	User     string `yaml:"user"`
	Password Secret `yaml:"password"`
	// Token is sent as a bearer token.
	Token    Secret            `yaml:"token"`
	TLS      TLS               `yaml:"tls"`
	Subjects debezium.Subjects `yaml:"subjects"`
}

// Client makes no request.
func (r Registry) Client() *registry.Client {
	return registry.New(registry.Options{
		URL: r.URL, User: r.User, Password: string(r.Password), Token: string(r.Token),
		TLS: r.TLS.Client, TLSRemedy: func(err error) string { return TLSRemedy("registry.tls", err) },
	})
}

// validate leaves the URL out of its errors, since it may have a password in it.
func (r Registry) validate() error {
	address, err := url.Parse(r.URL)
	switch {
	case r == Registry{}:
		return nil
	case err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https":
		return errors.New("registry.url must be an address such as http://127.0.0.1:8081, which may have a path")
	case address.User != nil || address.RawQuery != "" || address.Fragment != "":
		return errors.New("registry.url may have no login and no query; use registry.user and registry.password, or registry.token")
	case r.TLS.On() && address.Scheme != "https":
		return errors.New("registry.tls has no effect on an http address; begin registry.url with https://")
	case (r.User == "") != (r.Password == ""):
		return errors.New("registry.user and registry.password go together; give both or neither")
	case r.User != "" && r.Token != "":
		return errors.New("registry.token does not go with registry.user; keep one of the two logins")
	}
	return nil
}

// validateSchemas checks what a format with schemas needs of other sections.
func (p Pipeline) validateSchemas() error {
	switch format := p.Messages.Traits(); {
	case format.Fetch != nil && p.Registry.URL == "":
		return errors.New("registry.url is missing; messages.format " + string(p.Messages.Format) + " needs the address of a schema registry")
	case format.NewFrame != nil && p.MySQL.AcceptPartialRows:
		return errors.New("mysql.accept_partial_rows does not go with messages that have schemas, in which a missing column would read as NULL; " +
			"set binlog_row_image=FULL, and remove it")
	}
	return p.Registry.validate()
}
