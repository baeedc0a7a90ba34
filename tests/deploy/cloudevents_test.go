package deploy_test

import (
	"context"
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	cloudevents "github.com/cloudevents/sdk-go/v2"
	cehttp "github.com/cloudevents/sdk-go/v2/protocol/http"

	"binrelay/shared/change"
	"binrelay/tests/assert"
	"binrelay/tests/fixture"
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
	wire, err := batch.Wire(16 << 10)
	assert.NoError(t, err)
	return wire
}

// sdk calls a function through the CloudEvents SDK. Types are spelled out, since they are public names.
type sdk struct {
	t    *testing.T
	ctx  context.Context
	addr string
}

func send[T any](c sdk, call, media string, data []byte, wantStatus int) (answer T) {
	c.t.Helper()
	function, _, _ := strings.Cut(call, ".")
	client, err := cloudevents.NewClientHTTP(cehttp.WithTarget("http://"+c.addr+"/"+function), cehttp.WithHeader("Authorization", "Bearer "+secret))
	assert.NoError(c.t, err)
	event := cloudevents.NewEvent()
	event.SetSource("/test")
	event.SetType("binrelay." + call + ".v1")
	if media == cloudevents.ApplicationJSON {
		assert.NoError(c.t, event.SetData(media, json.RawMessage(data)))
	} else if data != nil {
		assert.NoError(c.t, event.SetData(media, data))
	}
	reply, result := client.Request(c.ctx, event)
	var status *cehttp.Result
	if !cloudevents.ResultAs(result, &status) || status.StatusCode != wantStatus || reply == nil || reply.Type() != "binrelay."+call+".answer.v1" {
		c.t.Fatalf("%s: %v, want %d\n%v", call, result, wantStatus, reply)
	}
	assert.NoError(c.t, reply.Validate())
	assert.NoError(c.t, reply.DataAs(&answer))
	return answer
}

func TestCloudEventsSDKAsTheClient(t *testing.T) {
	t.Parallel()
	const batch = "application/vnd.binrelay.batch"
	for mode, encoding := range map[string]func(context.Context) context.Context{
		"binary": cloudevents.WithEncodingBinary, "structured": cloudevents.WithEncodingStructured,
	} {
		t.Run(mode, func(t *testing.T) {
			f := fixture.New(t)
			f.Configure("functions: {token: " + secret + "}")
			// The functions need neither MySQL nor Redis.
			f.Env = []string{"BINRELAY_MYSQL_ADDRESS=" + rig.FreeAddr(t), "BINRELAY_REDIS_URL=redis://" + rig.FreeAddr(t)}
			c := sdk{t, encoding(t.Context()), f.Start("serve").Addr}
			order, err := json.Marshal(change.Order{Tables: []change.Table{orders}})
			assert.NoError(t, err)
			placement := send[change.Provision](c, "ddl.provision", cloudevents.ApplicationJSON, order, http.StatusOK).Placements[0]
			head := send[change.Head](c, "route.fence", "", nil, http.StatusOK)
			first := send[change.Receipt](c, "route.commit", batch, insertion(t, placement, "", "1"), http.StatusOK)
			repeat := send[change.Receipt](c, "route.commit", batch, insertion(t, placement, "", "1"), http.StatusOK)
			stale := send[change.Receipt](c, "route.commit", batch, insertion(t, placement, "", "2"), http.StatusConflict)
			last := send[change.Mark](c, "route.peek", "", nil, http.StatusOK)
			if head.Mark.ID != "" || first.Mark.Seq != 1 || repeat.Conflict || !stale.Conflict || stale.Mark.ID != "1" || last.ID != "1" {
				t.Errorf("fence %+v\ncommit %+v\nrepeat %+v\nstale %+v\npeek %+v", head, first, repeat, stale, last)
			}
			if records := f.Records(); len(records) != 1 || records[0].Topic != f.Prefix+"shop.orders" {
				t.Errorf("messages: %+v", records)
			}
		})
	}
}
