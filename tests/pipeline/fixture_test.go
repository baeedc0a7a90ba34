// Package pipeline_test runs the binary between real servers.
package pipeline_test

import (
	"testing"

	"binrelay/tests/fixture"
	"binrelay/tests/rig"
)

func TestMain(m *testing.M) { rig.MainSharingKafka(m) }

func newFixture(t *testing.T) *fixture.Pipeline {
	t.Helper()
	return fixtureOn(t, rig.SharedMySQL(t, rig.MySQL84))
}

func fixtureOn(t *testing.T, mysql *rig.MySQL) *fixture.Pipeline {
	t.Helper()
	return fixtureBetween(t, mysql, rig.SharedKafka(t))
}

// fixtureBetween also captures the databases whose names begin with DB.
func fixtureBetween(t *testing.T, mysql *rig.MySQL, kafka *rig.Kafka) *fixture.Pipeline {
	t.Helper()
	f := fixture.With(t, fixture.Options{MySQL: mysql, Kafka: kafka})
	f.Configure(`tables: {include: ['DB.*\..*']}`)
	return f
}
