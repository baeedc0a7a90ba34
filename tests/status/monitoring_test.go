package status_test

import (
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"binrelay/tests/assert"
	"binrelay/tests/rig"
	"binrelay/tests/rig/install"
)

const alertsFile, dashboardFile = "../../infra/monitoring/alerts.yaml", "../../infra/monitoring/dashboard.json"

func read(t *testing.T, path string) []byte {
	t.Helper()
	text, err := os.ReadFile(path)
	assert.NoError(t, err)
	return text
}

type rule struct {
	Alert string `yaml:"alert"`
	Expr  string `yaml:"expr"`
}

func alerts(t *testing.T) []rule {
	t.Helper()
	var file struct{ Groups []struct{ Rules []rule } }
	assert.NoError(t, yaml.Unmarshal(read(t, alertsFile), &file))
	return file.Groups[0].Rules
}

// queries returns the dashboard's, with its variables filled in.
func queries(t *testing.T) (all []rule) {
	t.Helper()
	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	assert.NoError(t, json.Unmarshal(read(t, dashboardFile), &dashboard))
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			all = append(all, rule{rig.Unique("Query"), strings.NewReplacer("$__rate_interval", "1m", "$pipeline", ".+").Replace(target.Expr)})
		}
	}
	return all
}

var (
	selector = regexp.MustCompile(`\b((?:binrelay|process|go)_\w+)(?:\{([^}]*)\})?`)
	matcher  = regexp.MustCompile(`\w+="[^"]*"`)
	grouping = regexp.MustCompile(`by \(([^)]*)\)`)
	declared = regexp.MustCompile(`(?m)^# TYPE (binrelay_\w+)`)
)

func TestAlertsDashboardAndManualUseTheExportedNames(t *testing.T) {
	f := newFixture(t)
	// The functions start without the secrets that only the relay needs.
	env := f.Env
	f.Env = append(slices.Clone(env), "BINRELAY_MYSQL_PASSWORD_FILE="+filepath.Join(t.TempDir(), "absent"))
	functions := f.Start("serve")
	f.Env = env
	f.Configure(`{audit: {schedule: "@every 1s"}, functions: {route_url: 'http://` + functions.Addr + `/route'}}`)
	central, _ := newDispatcher(t)
	relay, dispatcher := f.Start(), central.Start("dispatch")
	await(t, relay, "an audit", func() bool { return metrics(relay)["binrelay_audit_last_success_timestamp_seconds"] > 0 })
	awaitLag(t, relay, "a lag", func(float64) bool { return true })
	awaitLag(t, dispatcher, "a lag", func(float64) bool { return true })
	// It has all its series, although its target does not answer.
	listen := rig.FreeAddr(t)
	f.Configure(`apply: {address: '` + rig.FreeAddr(t) + `', listen: '` + listen + `'}`)
	applier := f.Launch("apply")
	applier.Addr = listen
	applier.AwaitLog("trying again", 1)
	if status, health := applier.Get("/readyz"); status != http.StatusServiceUnavailable || !strings.Contains(health, "retrying") {
		t.Errorf("an applier without a target answers %d %s", status, health)
	}
	var exported string
	for _, process := range []*rig.Process{relay, dispatcher, functions, applier} {
		_, page := process.Get("/metrics")
		exported += page
	}
	series := strings.Split(exported, "\n")

	for _, r := range slices.Concat(alerts(t), queries(t)) {
		for _, used := range selector.FindAllStringSubmatch(r.Expr, -1) {
			wanted := matcher.FindAllString(used[2], -1)
			if by := grouping.FindStringSubmatch(r.Expr); by != nil {
				for label := range strings.SplitSeq(by[1], ", ") {
					wanted = append(wanted, label+`="`)
				}
			}
			if !slices.ContainsFunc(series, func(line string) bool {
				lacks := func(part string) bool { return !strings.Contains(line, part) }
				return (strings.HasPrefix(line, used[1]+"{") || strings.HasPrefix(line, used[1]+" ")) && !slices.ContainsFunc(wanted, lacks)
			}) {
				t.Errorf("no process exports %s with %v, for %s", used[1], wanted, r.Expr)
			}
		}
	}
	manual := string(read(t, "../../docs/monitoring.md"))
	names := declared.FindAllStringSubmatch(exported, -1)
	for _, r := range alerts(t) {
		names = append(names, []string{1: r.Alert})
	}
	for _, name := range names {
		if !regexp.MustCompile("`" + name[1] + "[`{]").MatchString(manual) {
			t.Errorf("docs/monitoring.md lacks %s", name[1])
		}
	}
}

func TestPrometheusFiresTheAlerts(t *testing.T) {
	rig.Thorough(t)
	t.Parallel()
	promtool, err := install.Promtool(t.Context())
	assert.NoError(t, err)
	asRules, err := yaml.Marshal(queries(t))
	assert.NoError(t, err)
	dashboard := filepath.Join(t.TempDir(), "dashboard.yaml")
	assert.NoError(t, os.WriteFile(dashboard, []byte("groups:\n- name: dashboard\n  rules:\n  "+strings.ReplaceAll(string(asRules), "\n", "\n  ")), 0o600))
	_, err = promtool.Run(t.Context(), "check", "rules", alertsFile, dashboard)
	assert.NoError(t, err)
	_, err = promtool.Run(t.Context(), "test", "rules", "testdata/alerts.yaml")
	assert.NoError(t, err)
	for _, r := range alerts(t) {
		if !strings.Contains(string(read(t, "testdata/alerts.yaml")), r.Alert) {
			t.Errorf("no case fires %s", r.Alert)
		}
	}
}
