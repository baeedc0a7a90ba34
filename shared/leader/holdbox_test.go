package leader

import (
	"testing"

	"binrelay/shared/catalog"
)

// Each side swaps a request by the bytes that it makes of it, so two releases must make the same.
func TestHoldRequestsKeepTheirBytes(t *testing.T) {
	for _, sample := range []string{
		`{"version":1,"value":{"id":"A","stage":"granted","limit":1000,"grant":"B"}}`,
		`{"version":1,"value":{"id":"A","stage":"decided","limit":1000,"grant":"B","changes":{"table/d/t":null},` +
			`"moves":true,"at":{"offset":9},"to":{"Source":"mysql:a","Encoded":{"offset":4}}}}`,
	} {
		if request, err := catalog.Unseal[holdRequest]([]byte(sample)); err != nil || string(request.sealed()) != sample {
			t.Errorf("%s became %s (%v)", sample, request.sealed(), err)
		}
	}
}
