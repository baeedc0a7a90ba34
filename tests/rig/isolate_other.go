//go:build !linux

package rig

import "errors"

func runIsolated([]string) (int, error) { return 0, errors.ErrUnsupported }

func raiseLoopback() error { return errors.ErrUnsupported }
