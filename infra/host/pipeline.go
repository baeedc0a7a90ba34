package host

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"binrelay/functions/ddl"
	"binrelay/functions/route"
	"binrelay/infra/protocol"
	"binrelay/shared/change"
	"binrelay/shared/config"
	"binrelay/shared/rules"
)

// pipeline turns events into calls of one pipeline's handlers.
type pipeline struct {
	name    string
	rules   protocol.Fingerprint
	maxBody int
	route   *route.Handler
	ddl     *ddl.Handler
	parts   *partStore
	// wholes admits the calls that max_body does not bound. All pipelines share it.
	wholes gate
}

// newPipeline makes both handlers, since neither connects before its first call.
func newPipeline(settings config.Pipeline, wholes gate) (*pipeline, error) {
	p := &pipeline{name: settings.Name, rules: protocol.FingerprintOf(settings), maxBody: int(settings.Functions.MaxBody), wholes: wholes}
	var err error
	if p.parts, err = newPartStore(settings); err != nil {
		return nil, err
	}
	if p.route, err = route.New(settings); err != nil {
		p.parts.Close()
		return nil, err
	}
	if p.ddl, err = ddl.New(settings); err != nil {
		p.parts.Close()
		p.route.Close()
		return nil, err
	}
	return p, nil
}

func (p *pipeline) close() {
	p.parts.Close()
	p.route.Close()
	p.ddl.Close()
}

func (p *pipeline) answer(ctx context.Context, function Function, event protocol.Event, data protocol.Data) (Answer, error) {
	maxAnswer, err := p.agree(event)
	if err != nil {
		return Answer{}, err
	}
	if data.Media == protocol.PartsMedia || event.Type == protocol.Catalog {
		leave, err := p.wholes.enter(ctx, 1)
		if err != nil {
			return Answer{}, err
		}
		defer leave()
	}
	if data.Media == protocol.PartsMedia {
		if data, err = p.join(ctx, data.Bytes); err != nil {
			return Answer{}, err
		}
	}
	status, result, err := p.call(ctx, function, event.Type, data.Bytes)
	if err == nil && event.Type != protocol.GetPart {
		result, err = protocol.Split(result, maxAnswer, func(chunk []byte) (protocol.Part, error) { return p.parts.put(ctx, chunk) })
	}
	return answerTo(event.Type, function, status, result), err
}

// agree refuses a caller that is configured otherwise, and returns the largest body that it takes.
func (p *pipeline) agree(event protocol.Event) (int, error) {
	if sections := p.rules.Differences(event.Rules); event.Rules != "" && len(sections) > 0 {
		return 0, refuse(http.StatusPreconditionFailed, "the rules of the relay and of the function differ, in %s; "+
			"give both the same settings there, and the same release", strings.Join(sections, " and "))
	}
	if event.MaxBody == "" {
		return p.maxBody, nil
	}
	theirs, err := strconv.Atoi(event.MaxBody)
	switch {
	case err != nil || theirs < config.MinMaxBody:
		return 0, malformed("CloudEvent", fmt.Errorf("maxbody must be a number from %d", config.MinMaxBody))
	case theirs > p.maxBody:
		// Said at the first call, and not months later at the first large batch.
		return 0, refuse(http.StatusPreconditionFailed, "functions.max_body is %d at the relay, but the function takes only %d; lower the relay's", theirs, p.maxBody)
	}
	return theirs, nil
}

func (p *pipeline) join(ctx context.Context, list []byte) (protocol.Data, error) {
	parts, err := protocol.ParseParts(list)
	if err != nil {
		return protocol.Data{}, malformed("parts", err)
	}
	return parts.Join(func(part protocol.Part) ([]byte, error) { return p.parts.get(ctx, part) })
}

func (p *pipeline) call(ctx context.Context, function Function, call protocol.Type, data []byte) (int, protocol.Data, error) {
	switch {
	case function == Route && call == protocol.Peek:
		return done(p.route.Peek(ctx))
	case function == Route && call == protocol.Fence:
		return done(p.route.Fence(ctx))
	case function == Route && call == protocol.Catalog:
		return done(p.route.Catalog(ctx))
	case function == Route && call == protocol.Commit:
		receipt, err := p.commit(ctx, data)
		status, result, err := done(receipt, err)
		if receipt.Conflict {
			status = http.StatusConflict
		}
		return status, result, err
	case function == DDL && call == protocol.Provision:
		return done(p.provision(ctx, data))
	case call == protocol.PutPart:
		return done(p.putPart(ctx, data))
	case call == protocol.GetPart:
		chunk, err := p.getPart(ctx, data)
		return http.StatusOK, protocol.Data{Media: protocol.PartMedia, Bytes: chunk}, err
	}
	return 0, protocol.Data{}, refuse(http.StatusBadRequest, "/%s takes no event of the type %.100q; check the URL, and upgrade the function if its relay is newer", function, call)
}

func done[T any](result T, err error) (int, protocol.Data, error) {
	if err != nil {
		return 0, protocol.Data{}, err
	}
	data, err := protocol.JSON(result)
	return http.StatusOK, data, err
}

func (p *pipeline) commit(ctx context.Context, data []byte) (change.Receipt, error) {
	batch, err := change.ParseBatch(data)
	if err == nil {
		err = checkTopics(batch.Tables, nil)
	}
	if err != nil {
		return change.Receipt{}, malformed("batch", err)
	}
	return p.route.Commit(ctx, batch)
}

func (p *pipeline) provision(ctx context.Context, data []byte) (change.Provision, error) {
	order, err := change.ParseOrder(data)
	if err == nil {
		err = checkTopics(order.Tables, order.Pins)
	}
	if err != nil {
		return change.Provision{}, malformed("order", err)
	}
	return p.ddl.Provision(ctx, order)
}

// checkTopics keeps a caller from pinning a table to a state topic, or to one of Kafka's own.
func checkTopics(tables []change.Table, pins change.Pins) error {
	var topics []string
	for _, table := range tables {
		topics = append(topics, table.Placement.Topic)
	}
	for _, pin := range pins {
		topics = append(topics, pin.Topic)
	}
	for _, topic := range topics {
		if err := rules.CheckTopic(topic); err != nil {
			return fmt.Errorf("topic %.300q %w", topic, err)
		}
	}
	return nil
}

func (p *pipeline) putPart(ctx context.Context, chunk []byte) (protocol.Part, error) {
	if len(chunk) == 0 || len(chunk) > protocol.MaxPartBytes {
		return protocol.Part{}, malformed("part", fmt.Errorf("it must have from 1 to %d bytes", protocol.MaxPartBytes))
	}
	return p.parts.put(ctx, chunk)
}

func (p *pipeline) getPart(ctx context.Context, data []byte) ([]byte, error) {
	var part protocol.Part
	if err := json.Unmarshal(data, &part); err != nil || part.Offset < 0 {
		return nil, malformed("part", errors.New(`it must be {"offset": N}`))
	}
	return p.parts.get(ctx, part)
}
