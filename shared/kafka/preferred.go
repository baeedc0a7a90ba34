package kafka

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/bits"
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	maxBytesSetting = "max.message.bytes"
	inSyncSetting   = "min.insync.replicas"
	uncleanSetting  = "unclean.leader.election.enable"
)

// Guarded names the settings that Shortfalls judges.
var Guarded = []string{maxBytesSetting, inSyncSetting, uncleanSetting}

// isRefusal finds the answers by which a hosted cluster forbids a setting or its value.
func isRefusal(err error) bool {
	return errors.Is(err, kerr.PolicyViolation) || errors.Is(err, kerr.InvalidConfig)
}

func (s Spec) asked() map[string]string {
	all := map[string]string{}
	maps.Copy(all, s.Preferred)
	maps.Copy(all, s.Settings)
	return all
}

// negotiate returns what the cluster grants of the preferred settings. It tries them
// one at a time, because each service words its refusals differently. The result is nil if it refuses the topic even without them.
func (s Spec) negotiate(grants func(Spec) (bool, error)) (map[string]string, error) {
	trial := s
	trial.Preferred = map[string]string{}
	if granted, err := grants(trial); !granted || err != nil {
		return nil, err
	}
	for _, key := range slices.Sorted(maps.Keys(s.Preferred)) {
		for _, value := range offers(key, s.Preferred[key]) {
			trial.Preferred[key] = value
			granted, err := grants(trial)
			if err != nil {
				return nil, err
			}
			if granted {
				break
			}
			delete(trial.Preferred, key)
		}
	}
	return trial.Preferred, nil
}

// offers lists the values to try for a setting, best first. The services' caps on a message are powers of two, or a little more.
func offers(key, preferred string) []string {
	const leastWorthAsking = 2 << 20 // Kafka's default is a little over 1 MiB
	values := []string{preferred}
	if bytes, _ := strconv.Atoi(preferred); key == maxBytesSetting && bytes > leastWorthAsking {
		for size := 1 << (bits.Len(uint(bytes-1)) - 1); size >= leastWorthAsking; size /= 2 {
			values = append(values, strconv.Itoa(size))
		}
	}
	return values
}

// Reconfigure gives an existing topic the settings that Create would have given it.
func Reconfigure(ctx context.Context, client *kgo.Client, spec Spec) error {
	current, err := Settings(ctx, client, []string{spec.Name}, slices.Collect(maps.Keys(spec.asked()))...)
	if err != nil {
		return err
	}
	configure := func(s Spec) error {
		// Some services refuse a setting that is fixed at creation, even if it has the value already.
		changes := s.asked()
		maps.DeleteFunc(changes, func(key, value string) bool { return current[s.Name][key] == value })
		if len(changes) == 0 {
			return nil
		}
		return Configure(ctx, client, map[string]map[string]string{s.Name: changes})[s.Name]
	}
	if err := configure(spec); !isRefusal(err) {
		return err
	}
	spec.Preferred, err = spec.negotiate(func(trial Spec) (bool, error) {
		err := configure(trial)
		if isRefusal(err) {
			return false, nil
		}
		return err == nil, err
	})
	if err != nil {
		return err
	}
	return configure(spec)
}

// Shortfalls says what follows where the settings in force are worse than the preferred ones.
func (s Spec) Shortfalls(inForce map[string]string) (limits []string) {
	for _, key := range Guarded {
		preferred, value := s.Preferred[key], inForce[key]
		if _, chosen := s.Settings[key]; chosen || preferred == "" || value == preferred {
			continue
		}
		wanted, _ := strconv.Atoi(preferred)
		number, _ := strconv.Atoi(value)
		switch {
		case value == "":
			limits = append(limits, fmt.Sprintf("%s is the cluster's default, not %s", key, preferred))
		case key == maxBytesSetting && number < wanted:
			limits = append(limits, fmt.Sprintf("%s is %s, not %s, so no larger record can be written", key, value, preferred))
		case key == inSyncSetting && number < wanted, key == uncleanSetting:
			limits = append(limits, fmt.Sprintf("%s is %s, not %s, so a lost broker can take the last writes with it", key, value, preferred))
		}
	}
	return limits
}
