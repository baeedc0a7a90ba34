package rig

import (
	"context"
	"errors"
	"fmt"

	"binrelay/tests/rig/install"
)

// Prepare installs every server that the environment asks for, and says on
// standard error if kfake must stand in for Kafka. Tests do the same on first use.
func Prepare(ctx context.Context) error {
	for _, version := range Versions() {
		if _, err := version.install(ctx); err != nil {
			return fmt.Errorf("%w (BINRELAY_TEST_MYSQL chooses the servers to test on)", err)
		}
	}
	if _, err := install.Redis(ctx); err != nil {
		return err
	}
	if _, err := InstallRocketMQ(ctx); err != nil {
		return err
	}
	if _, _, err := install.Apicurio(ctx); err != nil {
		return err
	}
	if _, err := apacheKafka(); !errors.Is(err, errOnKfake) {
		return err
	}
	return nil
}
