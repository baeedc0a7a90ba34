package status_test

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"binrelay/tests/assert"
	"binrelay/tests/rig"
	"binrelay/tests/rig/install"
)

func TestPageShowsATableNamedLikeHTML(t *testing.T) {
	f := newFixture(t)
	const name = `<img src=x onerror="document.title=1">`
	f.Configure(`tables: {include: ['DB\..*']}`)
	f.Exec("CREATE TABLE `"+name+"` LIKE a", "CREATE TABLE `esc\x1b[2J` LIKE a")
	relay := f.Start()
	f.Exec("INSERT INTO `" + name + "` (id) VALUES (1), (2), (3), (4), (5), (6)")
	f.CatchUp(relay)
	path := "/?filter=" + url.QueryEscape(name)
	code, page := relay.Get(path)
	if code != http.StatusOK || strings.Contains(page, "<img") || strings.Count(page, "<rect") != 3 || strings.Contains(page, f.Expand("DB.a<")) {
		t.Errorf("got %d, want the one table as text, with three partitions:\n%s", code, page)
	}
	if code, _ := relay.Get("/other"); code != http.StatusNotFound {
		t.Errorf("another path gives %d", code)
	}
	if report := f.Call("status", "--topics").Stdout; strings.Contains(report, "\x1b") || !strings.Contains(report, f.Prefix+f.Expand("DB.a")) {
		t.Errorf("want the topics, and no control character:\n%q", report)
	}

	t.Run("in Chromium", func(t *testing.T) {
		browser, found := install.Chromium()
		if !found {
			rig.Thorough(t)
			t.Fatal("Chromium is not installed; Debian's package is chromium")
		}
		// Its sandbox does not start as root. It can resolve no name, so it stays on this machine.
		dom, err := browser.Run(t.Context(), "--headless", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage", "--log-level=3",
			"--disable-background-networking", "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
			"--user-data-dir="+t.TempDir(), "--dump-dom", "http://"+relay.Addr+path)
		assert.NoError(t, err)
		text := strings.NewReplacer("<", "&lt;", ">", "&gt;").Replace(name)
		if !strings.Contains(dom, f.Expand("<div>DB."+text+"</div>")) || !strings.Contains(dom, "<title>binrelay · "+f.Name) || strings.Contains(dom, `<img src="x"`) {
			t.Errorf("want the name as a text node, and no image:\n%s", dom)
		}
	})
}
