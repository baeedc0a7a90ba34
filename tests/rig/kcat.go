package rig

import (
	"bytes"
	"context"
	"strings"
	"testing"

	"binrelay/tests/assert"
	"binrelay/tests/rig/install"
)

// Kcat runs kcat against the cluster and returns its standard output. Being built
// on librdkafka, it is a witness that shares no code with binrelay.
func (k *Kafka) Kcat(tb testing.TB, args ...string) string {
	tb.Helper()
	kcat, err := install.Kcat(tb.Context())
	assert.NoError(tb, err)
	ctx, cancel := context.WithTimeout(tb.Context(), patience)
	defer cancel()
	cmd := kcat.Command(ctx, append([]string{"-b", strings.Join(k.Brokers, ",")}, args...)...)
	var complaints bytes.Buffer
	cmd.Stderr = &complaints
	out, err := cmd.Output()
	if err != nil {
		tb.Fatalf("kcat %s: %v\n%s", strings.Join(args, " "), err, &complaints)
	}
	return string(out)
}
