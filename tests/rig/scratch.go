package rig

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
)

const scratchName = "binrelay-rig-%d-"

// newScratch makes a temporary folder that is named after this process, so that
// a later run can remove it if this one is killed.
func newScratch() (string, error) { return newScratchIn(os.TempDir()) }

func newScratchIn(parent string) (string, error) {
	sweep(parent)
	return os.MkdirTemp(parent, fmt.Sprintf(scratchName, os.Getpid()))
}

func removeScratch(dir string) {
	_ = os.RemoveAll(dir) // what remains is swept by the next run
}

// sweep removes the scratch folders of processes that have ended.
func sweep(parent string) {
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		var owner int
		if _, err := fmt.Sscanf(entry.Name(), scratchName, &owner); err != nil {
			continue
		}
		if errors.Is(syscall.Kill(owner, 0), syscall.ESRCH) {
			removeScratch(filepath.Join(parent, entry.Name()))
		}
	}
}
