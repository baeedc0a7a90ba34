package rig

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"binrelay/tests/assert"
	"binrelay/tests/rig/install"
)

// Realm is the realm of every [KDC].
const Realm = "BINRELAY.TEST"

// KDC is MIT's Kerberos server. Its log has a line for each ticket.
type KDC struct {
	server

	// Conf is a krb5.conf for clients.
	Conf string
}

// kdcSettings allow only TCP, since the rig reserves an address by holding its UDP port.
const kdcSettings = `[libdefaults]
default_realm = %[1]s
dns_lookup_kdc = false
dns_lookup_realm = false
rdns = false
udp_preference_limit = 1
[kdcdefaults]
kdc_listen = ""
kdc_tcp_listen = %[2]s
[realms]
%[1]s = {
  kdc = %[2]s
  database_name = %[3]s/principals
  key_stash_file = %[3]s/stash
  max_life = %[5]ds
}
[dbmodules]
db_module_dir = %[4]s
[logging]
kdc = STDERR
`

// StartKDC starts a KDC whose tickets last so long. It ends with the test.
func StartKDC(tb testing.TB, life time.Duration) *KDC {
	tb.Helper()
	program, modules, err := install.KDC(tb.Context())
	assert.NoError(tb, err)
	dir, err := newScratch()
	assert.NoError(tb, err)
	addr, conf := FreeAddr(tb), filepath.Join(dir, "krb5.conf")
	k := &KDC{Conf: conf, server: server{
		program: program, args: []string{"-n"}, dir: dir, probe: listening(addr),
		env: []string{"KRB5_CONFIG=" + os.DevNull, "KRB5_KDC_PROFILE=" + conf},
	}}
	tb.Cleanup(k.Close)
	assert.NoError(tb, os.WriteFile(conf, fmt.Appendf(nil, kdcSettings, Realm, addr, dir, modules, int(life.Seconds())), 0o600))
	k.administer(tb, "kdb5_util", "create", "-s", "-P", Password)
	k.Start(tb)
	return k
}

// Keytab makes a principal that must prove its key before it gets a ticket, and returns its keytab.
func (k *KDC) Keytab(tb testing.TB, name string) string {
	tb.Helper()
	file := filepath.Join(tb.TempDir(), "keytab")
	k.administer(tb, "kadmin.local", "-p", "rig", "addprinc", "-randkey", "+requires_preauth", name)
	k.NewKeys(tb, name, file)
	return file
}

// NewKeys replaces a principal's keys, and adds the new ones to a keytab.
func (k *KDC) NewKeys(tb testing.TB, name, keytab string) {
	tb.Helper()
	k.administer(tb, "kadmin.local", "-p", "rig", "ktadd", "-k", keytab, name)
}

func (k *KDC) administer(tb testing.TB, tool string, args ...string) {
	tb.Helper()
	program := k.program
	program.Path = filepath.Join(filepath.Dir(program.Path), tool)
	cmd := program.Command(tb.Context(), args...)
	cmd.Env = append(cmd.Env, k.env...)
	if output, err := cmd.CombinedOutput(); err != nil {
		tb.Fatalf("%s %v: %v\n%s", tool, args, err, output)
	}
}
