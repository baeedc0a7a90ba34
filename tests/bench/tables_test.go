package bench_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"binrelay/shared/checkpoint"
	"binrelay/tests/assert"
	"binrelay/tests/rig"
)

// BenchmarkManyTables captures one table of a server that has thousands, each of 32 columns.
// Shards have one definition. Different tables have one each.
func BenchmarkManyTables(b *testing.B) {
	rig.RequireApacheKafka(b)
	for _, kind := range []string{"shards", "different"} {
		for _, tables := range []int{2000, 20000} {
			b.Run(fmt.Sprintf("%s/%d", kind, tables), func(b *testing.B) {
				mysql := rig.StartMySQL(b, rig.MariaDB, "--sync-frm=0")
				w := newWorkload(b, mysql)
				var columns strings.Builder
				for i := range 31 {
					fmt.Fprintf(&columns, ", column_name_%d %s", i, []string{"int", "varchar(16)", "decimal(12,2)", "datetime"}[i%4])
				}
				w.Exec("SET sql_log_bin = 0")
				for i := range tables {
					key := "id"
					if kind == "different" {
						key = fmt.Sprint("id_", i)
					}
					w.Exec(fmt.Sprintf("CREATE TABLE other_%d (%s int%s) ENGINE=MEMORY", i, key, &columns))
				}
				for _, delivery := range []string{"exactly-once", "at-least-once"} {
					b.Run(delivery, func(b *testing.B) { startAndHandOver(b, mysql, delivery) })
				}
			})
		}
	}
}

func startAndHandOver(b *testing.B, mysql *rig.MySQL, delivery string) {
	b.Helper()
	var peak float64
	var handovers time.Duration
	for b.Loop() {
		pipeline := rig.NewPipeline(b, mysql, rig.SharedKafka(b), rig.SharedRedis(b))
		pipeline.Binary = rig.ReleaseBinary(b)
		pipeline.Configure(`tables: {include: ['bench\.t']}`)
		pipeline.Configure("kafka: {delivery: " + delivery + "}")
		leader := pipeline.Start()
		pipeline.CatchUp(leader)
		peak = max(peak, peakResidentMB(b, leader))
		awaitCheckpoint(b, pipeline)
		standby := pipeline.Start()

		signalled := time.Now()
		leader.Stop()
		assert.NoError(b, standby.Await(time.Minute, func() error {
			if !strings.Contains(standby.Log(), "msg=leading") {
				return fmt.Errorf("the standby does not lead after %s", time.Since(signalled))
			}
			return nil
		}))
		handovers += time.Since(signalled)
		pipeline.CatchUp(standby)
		standby.Stop()
	}
	b.ReportMetric(peak, "first-start-MB")
	b.ReportMetric(handovers.Seconds()/float64(b.N), "handover-s")
}

// awaitCheckpoint returns once Redis has what a standby warms up on.
func awaitCheckpoint(b *testing.B, pipeline *rig.Pipeline) {
	b.Helper()
	client := redis.NewClient(&redis.Options{Addr: rig.SharedRedis(b).Addr})
	defer client.Close()
	rig.WaitFor(b, "the checkpoint", func() bool {
		progress, err := checkpoint.NewStore(client, pipeline.Name).Progress(b.Context())
		return err == nil && progress.Mark.ID != ""
	})
}
