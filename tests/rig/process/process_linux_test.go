package process_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"binrelay/tests/assert"
	"binrelay/tests/rig/process"
)

func start(t *testing.T, cmd *exec.Cmd) *process.Process {
	t.Helper()
	p, err := process.Start(cmd, filepath.Join(t.TempDir(), "log"))
	assert.NoError(t, err)
	t.Cleanup(p.Kill)
	return p
}

// The test runs itself again as the parent. The child inherits a pipe, which
// reaches its end only when both are gone.
func TestAChildEndsWithItsKilledParent(t *testing.T) {
	if os.Getenv("BE_THE_PARENT") != "" {
		sleep := exec.Command("sleep", "60")
		sleep.Stdout = os.Stdout
		child := start(t, sleep)
		fmt.Println("started")
		_, err := child.Wait(time.Minute)
		t.Fatalf("the parent was not killed (error: %v)", err)
	}
	pipe, inherited, err := os.Pipe()
	assert.NoError(t, err)
	defer pipe.Close()
	cmd := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), "BE_THE_PARENT=yes", "TMPDIR="+t.TempDir())
	cmd.Stdout = inherited
	parent := start(t, cmd)

	var word string
	_, err = fmt.Fscanln(pipe, &word)
	if err := errors.Join(err, inherited.Close(), pipe.SetDeadline(time.Now().Add(30*time.Second))); err != nil || word != "started" {
		t.Fatalf("the parent said %q (error: %v)", word, err)
	}
	parent.Kill()
	if _, err := pipe.Read(make([]byte, 1)); errors.Is(err, os.ErrDeadlineExceeded) {
		t.Error("the child outlived its parent")
	}
}

func TestAwaitReportsAnEarlyEndWithTheLog(t *testing.T) {
	p := start(t, exec.Command("sh", "-c", "echo port in use >&2; exit 3"))
	err := p.Await(time.Minute, func() error { return errors.New("not yet") })
	if !errors.Is(err, process.ErrEnded) || !strings.Contains(err.Error(), "port in use") {
		t.Errorf("got %v, want the end of the process and its log", err)
	}
	if code, err := p.Wait(time.Minute); code != 3 || err != nil {
		t.Errorf("got status %d and error %v, want 3", code, err)
	}
}
