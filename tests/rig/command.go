package rig

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"binrelay/tests/assert"
	"binrelay/tests/rig/process"
)

// Process is a running binrelay. It is killed when the test ends. A data race or
// a panic in it fails the test, and a failed test shows its log.
type Process struct {
	*process.Process

	// Addr is where it serves /healthz, /readyz and /metrics.
	Addr string

	tb testing.TB
}

// Result is what a finished call of binrelay gave.
type Result struct {
	Code   int
	Stdout string
	Stderr string
}

// Command is a call of binrelay, exactly as given. [Pipeline] adds a configuration.
type Command struct {
	Binary string // by default that of [Binary]
	Args   []string
	Env    []string // as NAME=value
}

// Launch starts the command and does not wait for it. The caller says at which
// address, if any, the command serves HTTP.
func (c Command) Launch(tb testing.TB, addr string) *Process {
	tb.Helper()
	return c.launch(tb, addr, nil)
}

// Call runs the command to its end.
func (c Command) Call(tb testing.TB) Result {
	tb.Helper()
	var stdout strings.Builder
	p := c.launch(tb, "", &stdout)
	code := p.Wait()
	return Result{Code: code, Stdout: stdout.String(), Stderr: p.Log()}
}

func (c Command) launch(tb testing.TB, addr string, stdout io.Writer) *Process {
	tb.Helper()
	if c.Binary == "" {
		c.Binary = Binary(tb)
	}
	cmd := exec.CommandContext(context.Background(), c.Binary, c.Args...)
	cmd.Stdout = stdout
	cmd.Env = slices.Concat(CleanEnv(), []string{
		"TZ=America/St_Johns", // unlike any server's zone: it must never show in a value
		"GORACE=atexit_sleep_ms=0",
	}, c.Env)
	started, err := process.Start(cmd, filepath.Join(tb.TempDir(), "log"))
	assert.NoError(tb, err)
	p := &Process{Process: started, Addr: addr, tb: tb}
	tb.Cleanup(p.finish)
	return p
}

// CleanEnv is the environment without the variables that configure binrelay. It leads to none of
// the machine's AWS credentials, and forbids asking the cloud's metadata address for them.
func CleanEnv() []string {
	own := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return strings.HasPrefix(entry, "BINRELAY_") || strings.HasPrefix(entry, "PORT=") || strings.HasPrefix(entry, "AWS_")
	})
	return append(own, "AWS_EC2_METADATA_DISABLED=true", "AWS_CONFIG_FILE="+os.DevNull, "AWS_SHARED_CREDENTIALS_FILE="+os.DevNull)
}

func (p *Process) finish() {
	p.Kill()
	log := p.Log()
	for _, fault := range []string{"WARNING: DATA RACE", "\npanic: ", "\nfatal error: "} {
		if strings.Contains("\n"+log, fault) {
			p.tb.Errorf("binrelay printed %q", strings.TrimSpace(fault))
		}
	}
	if p.tb.Failed() && log != "" {
		const quoted = 8000
		p.tb.Logf("log of binrelay, process %d:\n%s", p.PID(), log[max(0, len(log)-quoted):])
	}
}

// Wait returns the exit status, which is -1 after a fatal signal.
func (p *Process) Wait() int {
	p.tb.Helper()
	code, err := p.Process.Wait(patience)
	assert.NoError(p.tb, err)
	return code
}

// Stop sends SIGTERM, and fails the test unless the process then exits with 0.
func (p *Process) Stop() {
	p.tb.Helper()
	code, err := p.Process.Stop(patience)
	assert.NoError(p.tb, err)
	if code != 0 {
		p.tb.Fatalf("binrelay exited with %d on SIGTERM", code)
	}
}

// AwaitReady waits until /readyz answers 200. If the process ends first, the
// error is [process.ErrEnded].
func (p *Process) AwaitReady() error {
	return p.Await(patience, func() error { return Ready(p.tb.Context(), p.Addr) })
}

// AwaitLog waits until the log has the text so many times. It fails the test if the process ends first.
func (p *Process) AwaitLog(text string, count int) {
	p.tb.Helper()
	assert.NoError(p.tb, p.Await(patience, func() error {
		if found := strings.Count(p.Log(), text); found < count {
			return fmt.Errorf("the log has %q %d times, want %d", text, found, count)
		}
		return nil
	}))
}

// Get returns the status and body of one of the process's pages.
func (p *Process) Get(path string) (status int, body string) {
	p.tb.Helper()
	status, body, err := get(p.tb.Context(), p.Addr, path)
	assert.NoError(p.tb, err)
	return status, body
}

// Ready returns nil if the binrelay at addr answers 200 on /readyz.
func Ready(ctx context.Context, addr string) error {
	status, body, err := get(ctx, addr, "/readyz")
	if err == nil && status != http.StatusOK {
		return fmt.Errorf("/readyz answers %d: %s", status, strings.TrimSpace(body))
	}
	return err
}

var direct = &http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: 10 * time.Second}

func get(ctx context.Context, addr, path string) (status int, body string, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+addr+path, http.NoBody)
	if err != nil {
		return 0, "", err
	}
	response, err := direct.Do(request)
	if err != nil {
		return 0, "", err
	}
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	return response.StatusCode, string(content), err
}
