// Package rig gives tests real servers and binrelay processes, on free ports of
// the loopback interface. It installs what the machine lacks.
//
// A Start function returns a server that ends with the test. A Shared function
// returns one that serves the whole test binary, which must call [Main]; leave
// such a server running, and use names that no other test does.
//
// The environment chooses what runs:
//
//	BINRELAY_TEST_MYSQL      all, or a list such as 5.7,8.0,8.4,9.6,mariadb,mariadb-11.8 (default 8.4,mariadb)
//	BINRELAY_TEST_KAFKA      4.4.0 (default), 3.9.1, 3.3.2, 2.8.2 or kfake
//	BINRELAY_TEST_ROCKETMQ   5.5.0 (default) or 4.9.7
//	BINRELAY_TEST_ALL        true also runs the slow tests, and those that need other Java programs
//	BINRELAY_TEST_BINARY     a binrelay to test instead of building one
//	BINRELAY_TEST_CACHE      where servers are installed (default: binrelay in the user's cache folder)
//	BINRELAY_TEST_MAVEN_URL  a mirror of Maven Central, for machines without mvn
//	CI                       true forbids falling back on kfake
package rig

import (
	"crypto/rand"
	"flag"
	"os"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"binrelay/tests/rig/process"
)

// patience bounds every wait. It is long because a loaded machine is slow, and
// only a failing test spends it.
const patience = 90 * time.Second

// Main runs the tests, stops the shared servers and exits. Call it from TestMain.
func Main(m *testing.M) {
	// Most tests wait more than they compute. A -parallel on the command line is parsed later, and wins.
	_ = flag.Set("test.parallel", strconv.Itoa(max(3, runtime.GOMAXPROCS(0))))
	code := m.Run()
	closeShared(&sharedMySQL)
	closeShared(&sharedKafka)
	closeShared(&sharedRocketMQ)
	closeShared(&sharedRedis)
	closeShared(&sharedRegistry)
	os.Exit(code)
}

var mayShareKafka bool

// MainSharingKafka is Main for a package whose tests do not mind other packages' topics and
// consumer groups. Under `make test` all such packages use one Kafka.
func MainSharingKafka(m *testing.M) {
	mayShareKafka = true
	Main(m)
}

// IsThorough reports whether the slow tests run too.
func IsThorough() bool { return os.Getenv("BINRELAY_TEST_ALL") == "true" }

// Thorough skips a test that only `make test-all` runs.
func Thorough(tb testing.TB) {
	tb.Helper()
	if !IsThorough() {
		tb.Skip("runs under make test-all, or with BINRELAY_TEST_ALL=true")
	}
}

// WaitFor returns once condition holds, and fails the test if it never does.
func WaitFor(tb testing.TB, what string, condition func() bool) {
	tb.Helper()
	deadline := time.Now().Add(patience)
	for tried := time.Now(); !condition(); tried = time.Now() {
		if time.Now().After(deadline) {
			tb.Fatalf("waited %s in vain for %s", patience, what)
		}
		time.Sleep(process.Pause(tried))
	}
}

// Unique returns stem followed by random lower-case letters and digits.
func Unique(stem string) string {
	return stem + strings.ToLower(rand.Text()[:8])
}
