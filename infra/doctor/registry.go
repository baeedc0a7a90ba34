package doctor

import (
	"context"
	"net/url"
	"strings"
	"time"

	"binrelay/shared/checkup"
	"binrelay/shared/config"
)

const checkRegistry = "registry"

// checkRegistry only reads, so it cannot tell whether the login may register schemas.
func (r *report) checkRegistry(ctx context.Context, pipeline config.Pipeline, timeout time.Duration) {
	if pipeline.Messages.Traits().Fetch == nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	settings := pipeline.Registry
	level, err := settings.Client().Compatibility(ctx)
	r.Fail(checkRegistry, err)
	if level == "NONE" {
		r.Add(checkRegistry, checkup.Warning, "the registry's default compatibility is NONE, so nothing stops an ALTER that consumers cannot read",
			"set it to BACKWARD, for the registry or for each subject")
	}
	if address, _ := url.Parse(settings.URL); address != nil && address.Scheme == "http" && settings.Password+settings.Token != "" && !isLoopback(address.Hostname()) {
		r.Add(checkRegistry, checkup.Warning, "the registry's login is sent in the clear", "begin registry.url with https://")
	}
	r.Pass(checkRegistry, "the registry answers, and its default compatibility is %s", level)
}

func isLoopback(host string) bool {
	return host == "localhost" || host == "::1" || strings.HasPrefix(host, "127.")
}
