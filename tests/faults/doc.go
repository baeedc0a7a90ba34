// Package faults holds the fault suite. Real relays follow a busy MySQL while one
// thing after another breaks, and a read_committed consumer must then have every
// committed change, once and in order. On RocketMQ a change may come again after a
// few of the faults, with the same number and content.
//
// `go test` runs each kind of fault at least once. `make chaos` runs more than
// 1,000, most of them during a snapshot, a repair or a reload, and prints the counts
// and how long takeovers took. The flag -seed fixes the order of the faults and the
// writers' choices, though not their timing. docs/testing.md lists the rounds.
//
// To add a fault, write a function that breaks something in the system and puts it
// right again, name it in a variable of type fault, and list that in plan_test.go or
// rocketmq_plan_test.go. The system starts any relay that the fault has ended. To strike at one step of
// another protocol, teach it to the package proxy.
package faults
