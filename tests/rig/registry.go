package rig

import (
	"context"
	"testing"

	"github.com/twmb/franz-go/pkg/sr"

	"binrelay/tests/rig/install"
)

// Registry is Apicurio's schema registry. It keeps its schemas in memory, and its default compatibility is BACKWARD.
type Registry struct {
	server
	// URL is that of Confluent's API, which has a path here.
	URL    string
	Client *sr.Client
}

var sharedRegistry shared[*Registry]

// SharedRegistry returns the test binary's schema registry.
func SharedRegistry(tb testing.TB) *Registry {
	tb.Helper()
	return sharedRegistry.get(tb, "", startRegistry)
}

func startRegistry() (*Registry, error) {
	ctx := context.Background()
	java, jar, err := install.Apicurio(ctx)
	if err != nil {
		return nil, err
	}
	addr, err := ReserveAddr()
	if err != nil {
		return nil, err
	}
	r := &Registry{URL: "http://" + addr + "/apis/ccompat/v7"}
	if r.Client, err = sr.NewClient(sr.URLs(r.URL)); err != nil {
		return nil, err
	}
	if r.dir, err = newScratch(); err != nil {
		return nil, err
	}
	r.program, r.args = java, []string{
		"-Xmx400m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData", "-Djava.io.tmpdir=" + r.dir,
		"-Dquarkus.http.host=" + loopback, "-Dquarkus.http.port=" + portOf(addr), "-jar", jar,
	}
	r.probe = func() error {
		return r.Client.SetCompatibility(ctx, sr.SetCompatibility{Level: sr.CompatBackward})[0].Err
	}
	if err = r.spawn(); err == nil {
		err = r.process.Await(4*patience, r.probe) // it needs more CPU to start than any other server
	}
	if err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}
