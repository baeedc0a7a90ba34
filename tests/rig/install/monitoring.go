package install

import "context"

// Promtool returns the installed promtool, or else the distribution's.
func Promtool(ctx context.Context) (Program, error) {
	if p, ok := installed("promtool"); ok {
		return p, nil
	}
	return fromDebian(ctx, "usr/bin/promtool", "prometheus")
}

// Chromium returns the installed browser, if there is one. It is too large to fetch unasked.
func Chromium() (Program, bool) { return installed("chromium", "chromium-browser", "google-chrome") }
