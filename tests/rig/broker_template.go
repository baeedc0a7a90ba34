package rig

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"binrelay/tests/rig/install"
)

// brokerTemplate is a cached folder that more than halves the work of starting a broker.
// It has a formatted data folder, and a JVM archive of the classes that a broker loads.
type brokerTemplate string

func (t brokerTemplate) data() string    { return filepath.Join(string(t), "data") }
func (t brokerTemplate) classes() string { return filepath.Join(string(t), "classes.jsa") }

func cachedBrokerTemplate(ctx context.Context, java install.Program) (brokerTemplate, error) {
	banner, err := java.Run(ctx, "-version")
	if err != nil {
		return "", err
	}
	dir, err := install.Cached("broker", fmt.Sprint(banner, java), func(dir string) error {
		return brokerTemplate(dir).fill(ctx, java)
	})
	return brokerTemplate(dir), err
}

// fill formats a broker and runs it once. The JVM writes the archive as it exits.
func (t brokerTemplate) fill(ctx context.Context, java install.Program) error {
	b, err := newBroker(java, 0)
	if err != nil {
		return err
	}
	defer b.Close()
	jvm := slices.Concat(quickJVM, []string{"-XX:ArchiveClassesAtExit=" + t.classes()})
	if err := b.configure([]string{b.voter()}, KafkaOptions{JVM: jvm}); err != nil {
		return err
	}
	format := []string{"kafka.tools.StorageTool", "format", "--cluster-id", newClusterID(), "--config", b.settingsFile()}
	if _, err := java.Run(ctx, slices.Concat(quickJVM, format)...); err != nil {
		return err
	}
	if err := os.CopyFS(t.data(), os.DirFS(b.dataDir())); err != nil {
		return err
	}
	// A JVM that cannot write an archive refuses to start. Brokers then run without one.
	if b.start() == nil {
		_, err = b.process.Stop(patience)
	}
	return err
}

// copyTo gives a broker the data folder under its own identity. Kafka adds a folder id at the start.
func (t brokerTemplate) copyTo(b *Broker, cluster string) error {
	if err := os.CopyFS(b.dataDir(), os.DirFS(t.data())); err != nil {
		return err
	}
	identity := fmt.Appendf(nil, "version=1\ncluster.id=%s\nnode.id=%d\n", cluster, b.id)
	return os.WriteFile(filepath.Join(b.dataDir(), "meta.properties"), identity, 0o600)
}
