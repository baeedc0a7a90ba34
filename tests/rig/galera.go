package rig

import (
	_ "embed"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"binrelay/tests/assert"
	"binrelay/tests/rig/install"
)

//go:embed galera_transfer.sh
var galeraTransfer []byte

// StartGalera starts a cluster of MariaDB servers that ends with the test, one for each list of flags.
// A node goes on alone when the others have stopped cleanly.
func StartGalera(tb testing.TB, nodeFlags ...[]string) (nodes []*MySQL) {
	tb.Helper()
	provider, err := install.Galera(tb.Context())
	assert.NoError(tb, err)
	scripts := tb.TempDir()
	assert.NoError(tb, os.WriteFile(filepath.Join(scripts, "wsrep_sst_copy"), galeraTransfer, 0o700))
	var first string
	for _, flags := range nodeFlags {
		group := FreeAddr(tb)
		node := &MySQL{Version: MariaDB}
		node.env = []string{"PATH=" + scripts + string(os.PathListSeparator) + os.Getenv("PATH")}
		tb.Cleanup(node.Close)
		assert.NoError(tb, node.launch(tb.Context(), slices.Concat([]string{
			"--wsrep-on=ON", "--wsrep-provider=" + provider, "--wsrep-cluster-address=gcomm://" + first, "--wsrep-node-address=" + group,
			fmt.Sprintf("--wsrep-provider-options=gmcast.listen_addr=tcp://%s;ist.recv_addr=%s;gcache.size=8M", group, FreeAddr(tb)),
			"--wsrep-sst-method=copy", "--log-slave-updates=ON",
		}, flags)))
		session := node.Session(tb)
		WaitFor(tb, "a Galera node", func() bool { return session.Query("SHOW STATUS LIKE 'wsrep_ready'")[0][1].String == "ON" })
		if nodes = append(nodes, node); first == "" {
			first = group
		}
	}
	return nodes
}
