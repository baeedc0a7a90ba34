package main

import (
	"log/slog"

	"github.com/prometheus/client_golang/prometheus/promauto"

	"binrelay/jobs/relay"
	"binrelay/jobs/snapshot"
	"binrelay/shared/config"
	"binrelay/shared/leader"
)

func binlogSource(settings config.Pipeline, metrics promauto.Factory, log *slog.Logger) (leader.Source, error) {
	binlog, err := relay.New(settings, metrics, log)
	if err != nil {
		return nil, err
	}
	return snapshot.NewSource(settings, binlog, log)
}
