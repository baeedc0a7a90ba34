// Package simulation runs the real leader, handlers and auditor against a simulated queue, Redis and source,
// on the clock of testing/synctest. A seed decides the setup, the changes and every fault.
//
// The package network spoils single calls, and faults_test.go has the faults of whole processes and of Redis.
// docs/testing.md says what is checked, and how to repeat a failure.
package simulation
