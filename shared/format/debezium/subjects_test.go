package debezium

import (
	"crypto/tls"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"binrelay/shared/format/connect"
	"binrelay/shared/registry"
)

func TestADroppedColumnMayNotReturnInAnotherUnit(t *testing.T) {
	server := srfake.New(srfake.WithGlobalCompat(sr.CompatBackward))
	t.Cleanup(server.Close)
	r := Registry{Client: registry.New(registry.Options{
		URL:       server.URL(),
		TLS:       func() (*tls.Config, error) { return &tls.Config{MinVersion: tls.VersionTLS12}, nil },
		TLSRemedy: func(error) string { return "" },
	})}
	column := func(name, unit string) connect.Field {
		return connect.Field{Name: name, Schema: connect.Schema{Type: connect.Int64, Nullable: true, Name: unit}}
	}
	register := func(columns ...connect.Field) error {
		row := connect.Field{Name: "after", Schema: connect.Record("s.d.t.Value", columns...)}
		_, err := r.register(t.Context(), "t", false, connect.Record("s.d.t.Envelope", row))
		return err
	}
	for _, columns := range [][]connect.Field{{column("at", millisName)}, {column("exact", microsName)}} {
		if err := register(columns...); err != nil {
			t.Fatal(err)
		}
	}
	if err := register(column("at", microsName)); err == nil || !strings.Contains(err.Error(), `"at" changes from int64 (milliseconds) to int64 (microseconds)`) {
		t.Errorf("another unit gives %v", err)
	}
	if err := register(column("at", millisName), column("exact", microsName)); err != nil {
		t.Errorf("the same unit gives %v", err)
	}
}
