package simulation

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"binrelay/functions/ddl"
	"binrelay/functions/route"
	"binrelay/shared/change"
	"binrelay/shared/fault"
	"binrelay/shared/leader"
	"binrelay/shared/wait"
	"binrelay/tests/simulation/network"
)

// instance is one process that serves both handlers as functions. Its calls outlive their callers.
type instance struct {
	link  *network.Link
	route *route.Handler
	ddl   *ddl.Handler
	// turn stands before the route handler's mutex, since the test's clock stands still while a goroutine waits for a mutex.
	turn chan struct{}
}

func (w *world) startInstance(slot int) {
	link := w.net.Link(fmt.Sprint("function", slot))
	q := w.cluster.Connect(link)
	w.instances[slot].Store(&instance{link, route.On(q, w.settings), ddl.On(q, w.settings), make(chan struct{}, 1)})
}

// handlers gives a process the handlers, as its own or as functions.
func (w *world) handlers(link *network.Link) (leader.Router, leader.Provisioner) {
	if w.setup.functions {
		return functions{w, link}, functions{w, link}
	}
	q := w.cluster.Connect(link)
	return route.On(q, w.settings), ddl.On(q, w.settings)
}

// functions stands for package remote.
type functions struct {
	world *world
	link  *network.Link
}

// invoke reaches mostly the first instance, and tries a call again like package remote.
func invoke[T any](ctx context.Context, f functions, call string, tries int, serve func(context.Context, *instance) (T, error)) (T, error) {
	const timeout = 35 * time.Second
	for {
		calling, cancel := context.WithTimeout(ctx, timeout)
		answer, err := network.Call(calling, f.link, network.Function, call, func() (T, error) {
			slot := network.Pick(f.link.Dice(f.link.Name, call, "instance"), 0, 0, 0, 0, 1, 2)
			return serve(context.Background(), f.world.instances[slot].Load())
		})
		cancel()
		if tries--; err == nil || tries == 0 || fault.IsPermanent(err) || !wait.For(ctx, 10*time.Millisecond) {
			return answer, err
		}
	}
}

const tries = 4

func (i *instance) awaitTurn() (release func()) {
	i.turn <- struct{}{}
	return func() { <-i.turn }
}

func (f functions) Peek(ctx context.Context) (change.Mark, error) {
	return invoke(ctx, f, "Peek", tries, func(ctx context.Context, i *instance) (change.Mark, error) { return i.route.Peek(ctx) })
}

func (f functions) Fence(ctx context.Context) (change.Head, error) {
	return invoke(ctx, f, "Fence", tries, func(ctx context.Context, i *instance) (change.Head, error) {
		defer i.awaitTurn()()
		return i.route.Fence(ctx)
	})
}

func (f functions) Catalog(ctx context.Context) (change.Entries, error) {
	return invoke(ctx, f, "Catalog", tries, func(ctx context.Context, i *instance) (change.Entries, error) { return i.route.Catalog(ctx) })
}

func (f functions) Commit(ctx context.Context, batch *change.Batch) (change.Receipt, error) {
	wire, err := batch.Wire(int(f.world.settings.Functions.MaxBody))
	if err != nil {
		return change.Receipt{}, err
	}
	times := tries
	if f.world.settings.StateInRedis() {
		times = 1
	}
	return invoke(ctx, f, "Commit", times, func(ctx context.Context, i *instance) (change.Receipt, error) {
		batch, err := change.ParseBatch(wire)
		if err != nil {
			return change.Receipt{}, err
		}
		defer i.awaitTurn()()
		return i.route.Commit(ctx, batch)
	})
}

func (f functions) Provision(ctx context.Context, order change.Order) (change.Provision, error) {
	order.Tables, order.Pins = slices.Clone(order.Tables), maps.Clone(order.Pins)
	return invoke(ctx, f, "Provision", tries, func(ctx context.Context, i *instance) (change.Provision, error) { return i.ddl.Provision(ctx, order) })
}
