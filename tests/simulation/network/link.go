package network

import (
	"context"
	"errors"
	"time"
)

// LongestDelay is how late a request or an answer can be. It is above every time limit of a commit.
const LongestDelay = 40 * time.Second

var errBroken = errors.New("the connection broke")

// Link is one process's connection to the network.
type Link struct {
	*Network
	Name string

	killed      bool
	pausedUntil time.Time
	cutUntil    map[Server]time.Time
}

// Link adds a process.
func (n *Network) Link(name string) *Link {
	return &Link{Network: n, Name: name, cutUntil: map[Server]time.Time{}}
}

// Kill makes every later call fail unsent. The requests that are on their way still arrive.
func (l *Link) Kill() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.killed = true
}

// Pause holds the process's requests, answers and time-outs. Each goroutine thus stops at its next call, and makes it late.
func (l *Link) Pause(d time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.pausedUntil = time.Now().Add(d)
}

// Cut makes the process's calls to one kind of server fail for a while.
func (l *Link) Cut(server Server, d time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.cutUntil[server] = time.Now().Add(d)
}

// AwaitResume returns once the process is not paused. The name decides which of its goroutines wakes first.
func (l *Link) AwaitResume(name string) {
	l.mu.Lock()
	pause := time.Until(l.pausedUntil)
	l.mu.Unlock()
	if pause > 0 {
		time.Sleep(pause + l.Dice(l.Name, name).Between(time.Microsecond, time.Millisecond))
	}
}

// fate is what becomes of one call.
type fate struct {
	there, back time.Duration
	// again, if set, is when a second copy of the request arrives.
	again                   time.Duration
	requestLost, answerLost bool
}

func (l *Link) fateOf(server Server, call string) fate {
	dice := l.Dice(l.Name, call)
	const fastest, slowest = 100 * time.Microsecond, 2 * time.Millisecond
	f := fate{there: dice.Between(fastest, slowest), back: dice.Between(fastest, slowest)}
	l.mu.Lock()
	f.requestLost = l.killed || time.Now().Before(l.cutUntil[server])
	f.there += max(0, time.Until(l.pausedUntil))
	rates := l.rates
	l.digest += dice.Uint64()
	l.mu.Unlock()
	if !f.requestLost && dice.Chance(rates.Calls[server]) {
		l.Count(string(server)+": "+f.spoil(dice, dice.Chance(rates.Severe), server == Function), l.Name+" "+call)
	}
	return f
}

// spoil returns the fault's name. Only functions are called twice: the clients of the queue and of Redis repeat no write.
func (f *fate) spoil(dice Dice, severe, mayRepeat bool) string {
	kinds, longest := 2, 200*time.Millisecond
	if severe {
		kinds, longest = 5, Pick(dice, time.Second, LongestDelay)
	}
	delay := dice.Between(5*time.Millisecond, longest)
	if mayRepeat && dice.Chance(0.3) {
		f.again = f.there + delay
		return "request repeated"
	}
	switch dice.IntN(kinds) {
	case 0:
		f.there += delay
		return "request delayed"
	case 1:
		f.back += delay
		return "answer delayed"
	case 2:
		f.requestLost, f.back = true, f.back+delay
		return "request lost"
	case 3:
		f.answerLost, f.back = true, f.back+delay
		return "answer lost"
	default:
		f.requestLost, f.again = true, f.there+delay
		return "request arrives after its error"
	}
}

// Send does not wait. It runs serve when the request arrives, and finish when the process learns the outcome, which
// is serve's result or an error. The call's name must not contain anything that differs between two runs of a seed.
func Send[T any](l *Link, server Server, call string, serve func() (T, error), finish func(T, error)) {
	f := l.fateOf(server, call)
	arrive := func() (T, error) {
		if l.trace != nil {
			l.Tracef("%s -> %s %s", l.Name, server, call)
		}
		return serve()
	}
	if f.again > 0 {
		time.AfterFunc(f.again, func() { _, _ = arrive() }) // nobody waits for this answer
	}
	time.AfterFunc(f.there, func() {
		var answer T
		err := errBroken
		if !f.requestLost {
			answer, err = arrive()
		}
		if f.answerLost {
			answer, err = *new(T), errBroken
		}
		time.Sleep(f.back)
		l.AwaitResume(call)
		finish(answer, err)
	})
}

// Call is Send that waits. The request may still be served after Call has returned, so serve must not use the caller's buffers.
func Call[T any](ctx context.Context, l *Link, server Server, call string, serve func() (T, error)) (none T, _ error) {
	if ctx.Err() != nil {
		l.AwaitResume(call)
		return none, ctx.Err()
	}
	type outcome struct {
		answer T
		err    error
	}
	done := make(chan outcome, 1)
	Send(l, server, call, serve, func(answer T, err error) { done <- outcome{answer, err} })
	select {
	case o := <-done:
		return o.answer, o.err
	case <-ctx.Done():
		l.AwaitResume(call)
		return none, ctx.Err()
	}
}
