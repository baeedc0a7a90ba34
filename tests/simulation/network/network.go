// Package network carries the calls of simulated processes, and delays, loses and repeats them.
// A late call still arrives after its caller has given up, and so is reordered with later calls.
package network

import (
	"fmt"
	"hash/fnv"
	"io"
	"maps"
	"math"
	"math/rand/v2"
	"sync"
	"time"
)

// Server is a kind of server that processes call.
type Server string

// The kinds of server.
const (
	Queue    Server = "queue"
	Redis    Server = "Redis"
	Function Server = "function"
)

// Rates says how often calls meet a fault.
type Rates struct {
	// Calls has the share of the calls to each server.
	Calls map[Server]float64
	// Severe is the share of those faults that are an error or a long delay. The others are short delays and repeats.
	Severe float64
}

// Network is safe for concurrent use. It has no faults until SetRates is called.
type Network struct {
	seed  uint64
	began time.Time
	// trace may be nil.
	trace io.Writer

	// mu guards the fields below, and those of the links.
	mu     sync.Mutex
	rates  Rates
	faults map[string]int
	digest uint64
}

// New makes a network that writes each call and fault to trace, unless that is nil.
func New(seed uint64, trace io.Writer) *Network {
	return &Network{seed: seed, began: time.Now(), trace: trace, faults: map[string]int{}}
}

// Dice gives the random numbers for one decision. They depend on the seed, the time and the names alone.
// With one shared generator, they would also depend on which goroutine asked first.
func (n *Network) Dice(names ...string) Dice {
	hash := fnv.New64a()
	for _, name := range names {
		_, _ = io.WriteString(hash, name) // a hash cannot fail
	}
	const spread = 0x9e3779b97f4a7c15
	return Dice{rand.New(rand.NewPCG(hash.Sum64()^n.seed*spread, uint64(time.Since(n.began))*spread))}
}

// Dice is a source of random numbers.
type Dice struct{ *rand.Rand }

// Chance is true with the given probability.
func (d Dice) Chance(probability float64) bool { return d.Float64() < probability }

// Between makes each order of magnitude equally likely.
func (d Dice) Between(least, most time.Duration) time.Duration {
	return time.Duration(float64(least) * math.Pow(float64(most)/float64(least), d.Float64()))
}

// Pick returns one of the choices.
func Pick[T any](d Dice, choices ...T) T { return choices[d.IntN(len(choices))] }

// SetRates applies to the calls that begin from now on.
func (n *Network) SetRates(rates Rates) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.rates = rates
}

// Count notes a fault that the caller has caused.
func (n *Network) Count(fault, victim string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.faults[fault]++
	n.Tracef("FAULT %s %s", fault, victim)
}

// Faults counts the faults so far, by kind.
func (n *Network) Faults() map[string]int {
	n.mu.Lock()
	defer n.mu.Unlock()
	return maps.Clone(n.faults)
}

// Digest is equal for two runs if their processes made the same calls at the same times.
func (n *Network) Digest() uint64 {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.digest
}

// Tracef adds a line to the trace, if there is one.
func (n *Network) Tracef(format string, args ...any) {
	if n.trace != nil {
		fmt.Fprintf(n.trace, "%11.6f %s\n", time.Since(n.began).Seconds(), fmt.Sprintf(format, args...))
	}
}
