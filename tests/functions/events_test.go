package functions_test

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"binrelay/shared/change"
	"binrelay/tests/assert"
	"binrelay/tests/rig"
)

var orders = change.Table{
	Name:       change.TableName{Database: "shop", Table: "orders"},
	Definition: &change.Definition{Columns: []change.Column{{Name: "id", Type: "int", FullType: "int"}}, PrimaryKey: []string{"id"}},
}

// insertion is a batch of one row.
func insertion(t *testing.T, placement change.Placement, follows, id string) []byte {
	t.Helper()
	batch := change.Batch{Follows: follows, Mark: change.Mark{ID: id}, Tables: []change.Table{orders}, Changes: []change.Change{{Kind: change.Insert}}}
	batch.Tables[0].Placement, batch.Cells.Text = placement, []byte(id)
	batch.Cells.Close(change.Present)
	wire, err := batch.Wire(maxBody)
	assert.NoError(t, err)
	return wire
}

func TestCurlExampleOfTheDocs(t *testing.T) {
	f := newFixture(t)
	page, err := os.ReadFile("../../docs/protocol.md")
	assert.NoError(t, err)
	example := regexp.MustCompile("(?s)```sh\n(curl .*?)```.*?```json\n(.*?)```").FindStringSubmatch(string(page))
	function := rig.Command{Args: []string{"serve"}, Env: []string{
		"BINRELAY_KAFKA_BROKERS=" + f.Kafka.Brokers[0], "BINRELAY_FUNCTIONS_TOKEN=" + token, "BINRELAY_HTTP_LISTEN=" + rig.FreeAddr(t),
	}}
	_, address, _ := strings.Cut(function.Env[2], "=")
	assert.NoError(t, function.Launch(t, address).AwaitReady())

	curl := exec.Command("sh", "-c", strings.ReplaceAll(example[1], "127.0.0.1:8080", address))
	curl.Env = append(os.Environ(), "TOKEN="+token, "no_proxy=127.0.0.1")
	answer, err := curl.Output()
	assert.NoError(t, err)
	incidental := regexp.MustCompile(`"topic_id": ?"[^"]*"|\s`)
	if incidental.ReplaceAllString(string(answer), "") != incidental.ReplaceAllString(example[2], "") {
		t.Errorf("curl prints\n%s\nbut the docs show\n%s", answer, example[2])
	}
	if f.Kafka.Topics(t, "shop.orders")["shop.orders"] != 6 {
		t.Error("the topic was not made")
	}
}
