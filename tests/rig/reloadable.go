package rig

import (
	"os"
	"syscall"

	"binrelay/tests/assert"
)

// Reloadable is a process whose configuration file a test may change.
type Reloadable struct {
	*Process
	File string

	pipeline *Pipeline
}

// StartReloadable is Start for a process that will be sent SIGHUP.
func (p *Pipeline) StartReloadable(args ...string) Reloadable {
	p.tb.Helper()
	r := p.LaunchReloadable(args...)
	assert.NoError(p.tb, r.AwaitReady())
	return r
}

// LaunchReloadable is StartReloadable without the wait.
func (p *Pipeline) LaunchReloadable(args ...string) Reloadable {
	p.tb.Helper()
	addr := FreeAddr(p.tb)
	command := p.command(addr, args)
	return Reloadable{command.Launch(p.tb, addr), command.Args[len(command.Args)-1], p}
}

// Reload writes the pipeline's present configuration to the file, and sends SIGHUP. It does not wait.
func (r Reloadable) Reload() {
	r.tb.Helper()
	assert.NoError(r.tb, os.Rename(r.pipeline.command(r.Addr, nil).Args[1], r.File))
	r.Signal(syscall.SIGHUP)
}
