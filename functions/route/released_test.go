package route_test

import (
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"

	"binrelay/functions/route"
	"binrelay/shared/config"
)

// The handler finds the method by its name, which the compiler does not check.
func TestCheckTransactionsReachesKafka(t *testing.T) {
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.BrokerConfigs(map[string]string{"transaction.max.timeout.ms": "10000"}))
	if err != nil {
		t.Fatal(err)
	}
	defer cluster.Close()
	handler, err := route.New(config.Pipeline{Name: "p", Kafka: config.Kafka{Brokers: []config.Address{config.Address(cluster.ListenAddrs()[0])}}})
	if err != nil {
		t.Fatal(err)
	}
	defer handler.Close()
	if faults := handler.CheckTransactions(t.Context()); len(faults) != 1 || !strings.Contains(faults[0].Error(), "transaction.max.timeout.ms") {
		t.Errorf("got %v, want only the brokers' timeout", faults)
	}
}
