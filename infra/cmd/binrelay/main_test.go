package main

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestASignalGivesZeroUnlessThatWouldPassForAnAnswer(t *testing.T) {
	for call, want := range map[string]int{
		"doctor": exitFailed, "verify": exitFailed, "status --max-lag 1m": exitFailed, "checkpoint set latest --yes": exitFailed,
		"tail shop.orders": 0, "provision": 0,
	} {
		t.Run(call, func(t *testing.T) {
			ctx, path := interruptedAtFirstRequest(t)
			var out, log strings.Builder
			root := rootCommand()
			root.SetArgs(append(strings.Fields(call), "-c", path))
			root.SetOut(&out)
			root.SetErr(&log)
			if got := execute(ctx, root); got != want || out.Len() > 0 || strings.Contains(log.String(), "interrupted") != (want != 0) {
				t.Errorf("exit status %d, want %d; it printed %q and %q", got, want, out.String(), log.String())
			}
		})
	}
}

// interruptedAtFirstRequest returns a configuration whose servers end the context and hang up.
func interruptedAtFirstRequest(t *testing.T) (ctx context.Context, path string) {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	ctx, interrupt := context.WithCancel(t.Context())
	t.Cleanup(interrupt)
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			interrupt()
			_ = conn.Close()
		}
	}()
	path = filepath.Join(t.TempDir(), "binrelay.yaml")
	settings := fmt.Sprintf("{name: shop, mysql: {address: '%s'}, kafka: {brokers: ['%[1]s']}, redis: {url: 'redis://%[1]s'}}", listener.Addr())
	if err := os.WriteFile(path, []byte(settings), 0o600); err != nil {
		t.Fatal(err)
	}
	return ctx, path
}
