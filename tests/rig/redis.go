package rig

import (
	"bufio"
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"binrelay/tests/assert"
	"binrelay/tests/rig/install"
)

// Redis is a Redis server. It saves nothing unless told to, so it restarts empty.
type Redis struct {
	server

	Addr string
	URL  string
}

var sharedRedis shared[*Redis]

// StartRedis starts a server that ends with the test. The arguments are
// redis-server's, such as "--requirepass", "secret", or "--sentinel".
func StartRedis(tb testing.TB, args ...string) *Redis {
	tb.Helper()
	return startRedis(tb, install.Redis, args)
}

// StartValkey is StartRedis with Valkey.
func StartValkey(tb testing.TB, args ...string) *Redis {
	tb.Helper()
	return startRedis(tb, install.Valkey, args)
}

type installer func(context.Context) (install.Program, error)

func startRedis(tb testing.TB, program installer, args []string) *Redis {
	tb.Helper()
	r, err := launchRedis(tb.Context(), program, args)
	assert.NoError(tb, err)
	tb.Cleanup(r.Close)
	return r
}

// SharedRedis returns the test binary's one plain server.
func SharedRedis(tb testing.TB) *Redis {
	tb.Helper()
	return sharedRedis.get(tb, "", func() (*Redis, error) { return launchRedis(tb.Context(), install.Redis, nil) })
}

func launchRedis(ctx context.Context, program installer, args []string) (*Redis, error) {
	r := &Redis{}
	if err := r.launch(ctx, program, args); err != nil {
		r.Close()
		return nil, fmt.Errorf("start Redis: %w", err)
	}
	return r, nil
}

func (r *Redis) launch(ctx context.Context, program installer, args []string) (err error) {
	if r.program, err = program(ctx); err != nil {
		return err
	}
	if r.Addr, err = ReserveAddr(); err != nil {
		return err
	}
	if r.dir, err = newScratch(); err != nil {
		return err
	}
	// A file, because a Sentinel refuses to start without one.
	file := filepath.Join(r.dir, "redis.conf")
	settings := fmt.Appendf(nil, "bind %s\nport %s\nsave \"\"\n", loopback, portOf(r.Addr))
	if err := os.WriteFile(file, settings, 0o600); err != nil {
		return err
	}
	r.URL = "redis://" + r.Addr + "/0"
	r.args = append([]string{file}, args...)
	r.probe = r.ping
	return r.start()
}

// ping takes a refusal for an answer too, since the server may want a password.
func (r *Redis) ping() error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", r.Addr)
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	if _, err := conn.Write([]byte("PING\r\n")); err != nil {
		return err
	}
	reply, err := bufio.NewReader(conn).ReadString('\n')
	if strings.HasPrefix(reply, "-LOADING") {
		return fmt.Errorf("ping: %s", reply)
	}
	return err
}
