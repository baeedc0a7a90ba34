// Package process runs child processes that do not outlive their parent.
package process

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"time"
)

// Process is a started child. Its methods may be called concurrently.
type Process struct {
	cmd   *exec.Cmd
	log   string
	ended chan struct{}
}

// Start starts cmd and appends what it prints to the file log, except for a
// stream that cmd already sends elsewhere. On Linux the kernel kills the child
// when this process ends, however it ends.
func Start(cmd *exec.Cmd, log string) (*Process, error) {
	file, err := os.OpenFile(log, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if cmd.Stdout == nil {
		cmd.Stdout = file
	}
	if cmd.Stderr == nil {
		cmd.Stderr = file
	}
	cmd.SysProcAttr = dieWithParent()

	p := &Process{cmd: cmd, log: log, ended: make(chan struct{})}
	started := make(chan error)
	go func() {
		// The kernel watches the thread that forked, not its process, so that
		// thread must live as long as the child.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer close(p.ended)
		err := cmd.Start()
		started <- err
		if err == nil {
			_ = cmd.Wait() // the outcome is in cmd.ProcessState
		}
	}()
	if err := <-started; err != nil {
		return nil, err
	}
	return p, nil
}

// PID is the child's process id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Signal sends a signal. It does nothing to a child that has ended.
func (p *Process) Signal(signal syscall.Signal) {
	_ = p.cmd.Process.Signal(signal) // fails only if the child has ended
}

// Running reports whether the child has yet to end.
func (p *Process) Running() bool {
	select {
	case <-p.ended:
		return false
	default:
		return true
	}
}

// Wait returns the child's exit status, which is -1 after a fatal signal. A
// child that has not ended within limit is killed, and that is an error.
func (p *Process) Wait(limit time.Duration) (int, error) {
	select {
	case <-p.ended:
		return p.cmd.ProcessState.ExitCode(), nil
	case <-time.After(limit):
		p.Kill()
		return -1, p.describe("did not end within " + limit.String())
	}
}

// Stop sends SIGTERM and then waits as Wait does.
func (p *Process) Stop(limit time.Duration) (int, error) {
	p.Signal(syscall.SIGTERM)
	return p.Wait(limit)
}

// Kill sends SIGKILL and returns when the child has ended.
func (p *Process) Kill() {
	p.Signal(syscall.SIGKILL)
	<-p.ended
}

// Log returns what the child has printed so far.
func (p *Process) Log() string {
	content, err := os.ReadFile(p.log)
	if err != nil {
		return err.Error()
	}
	return string(content)
}

// ErrEnded means that a child ended while something was expected of it.
var ErrEnded = errors.New("the process ended")

// Await calls probe until it returns nil. It gives up when limit has passed, or
// with ErrEnded when the child ends. Either error quotes the end of the log.
func (p *Process) Await(limit time.Duration, probe func() error) error {
	deadline := time.After(limit)
	for {
		tried := time.Now()
		err := probe()
		if err == nil {
			return nil
		}
		select {
		case <-p.ended:
			return fmt.Errorf("%w: %w", ErrEnded, p.describe("left with "+p.cmd.ProcessState.String()))
		case <-deadline:
			return fmt.Errorf("%w: %w", err, p.describe("is still running after "+limit.String()))
		case <-time.After(Pause(tried)):
		}
	}
}

// Pause is how long to rest after a probe that began at the given time. A costly probe
// gets a longer rest, which leaves the processor to what is being waited for.
func Pause(tried time.Time) time.Duration {
	return min(max(time.Since(tried), 20*time.Millisecond), 200*time.Millisecond)
}

func (p *Process) describe(what string) error {
	const quoted = 4000
	log := p.Log()
	return fmt.Errorf("%s %s; its log ends:\n%s", filepath.Base(p.cmd.Path), what, log[max(0, len(log)-quoted):])
}
