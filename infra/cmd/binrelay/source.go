package main

import (
	"log/slog"

	"github.com/prometheus/client_golang/prometheus/promauto"

	"binrelay/jobs/relay"
	"binrelay/shared/config"
	"binrelay/shared/leader"
)

func binlogSource(settings config.Pipeline, metrics promauto.Factory, log *slog.Logger) (leader.Source, error) {
	return relay.New(settings, metrics, log)
}
