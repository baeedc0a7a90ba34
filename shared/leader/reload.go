package leader

import (
	"errors"

	"binrelay/shared/config"
)

// ErrReload is the cause of a context's end that makes Run finish its batch and
// return with the lease still held. The caller must then Run again, or Close.
var ErrReload = errors.New("the rules are being reloaded")

// RefusedError is a permanent fault that parts on trial met before they had read
// anything. The pipeline is not stopped: the caller must Use others and Run again, or Close.
type RefusedError struct{ error }

func (e RefusedError) Unwrap() error { return e.error }

// Parts are what a candidate works with. The pipeline's name and Redis must stay the same.
type Parts struct {
	Pipeline config.Pipeline
	Source   Source
	Route    Router
	DDL      Provisioner
}

// Use replaces the parts, between two calls of Run.
func (c *Candidate) Use(parts Parts) {
	c.pipeline, c.source, c.route, c.ddl = parts.Pipeline, parts.Source, parts.Route, parts.DDL
	c.warmed = false
	c.onTrial.Store(false)
}

// Try is Use for parts that may be refused, until a term has begun to read with them.
func (c *Candidate) Try(parts Parts) {
	c.Use(parts)
	c.onTrial.Store(true)
}

// OnTrial reports, between two calls of Run, whether the parts may still be refused.
func (c *Candidate) OnTrial() bool { return c.onTrial.Load() }
