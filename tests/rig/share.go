package rig

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"syscall"
)

// runBroker is the variable in which Share tells the test binaries its broker's address.
const runBroker = "BINRELAY_TEST_RUN_BROKER"

// Share installs the servers and runs a command, normally go test, beside one Kafka for all packages
// that call [MainSharingKafka]. Temporary files are kept in memory where there is room.
// When ctx ends, the command and all that it has started are killed.
func Share(ctx context.Context, name string, args ...string) error {
	if err := Prepare(ctx); err != nil {
		return err
	}
	if hasRoom(memoryFolder) {
		dir, err := newScratchIn(memoryFolder)
		if err != nil {
			return err
		}
		defer removeScratch(dir)
		if err := os.Setenv("TMPDIR", dir); err != nil {
			return err
		}
	}
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Stdout, cmd.Stderr, cmd.Env = os.Stdout, os.Stderr, os.Environ()
	// go test passes no signal on to the test binaries, so they are ended as a group.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }

	// Each package keeps its own kfake, which costs nothing to start.
	if _, err := apacheKafka(); !errors.Is(err, errOnKfake) {
		kafka, err := launchKafka(KafkaOptions{JVM: slices.Concat(quickJVM, []string{"-Xmx1g"})})
		if err != nil {
			return err
		}
		defer kafka.Close()
		cmd.Env = append(cmd.Env, runBroker+"="+kafka.Brokers[0])
	}
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("run %s: %w", name, err)
	}
	return nil
}

// memoryFolder is Linux's file system in memory. There the servers do not wait for a disk
// at each new table or topic, and what they wrote still survives their being killed.
const memoryFolder = "/dev/shm"

// hasRoom also wants programs to run from the folder, as test binaries and Kafka's compression libraries do.
func hasRoom(folder string) bool {
	const needed, noExec = 8 << 30, 0x8
	var stat syscall.Statfs_t
	return syscall.Statfs(folder, &stat) == nil && stat.Flags&noExec == 0 && stat.Bavail*uint64(stat.Bsize) >= needed
}
