// Package secured_test runs binrelay against servers that want TLS, logins and rights.
package secured_test

import (
	"errors"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"binrelay/tests/assert"
	"binrelay/tests/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

const wrongPassword = "not-the-password"

func page(t *testing.T) string {
	t.Helper()
	text, err := os.ReadFile("../../docs/security.md")
	assert.NoError(t, err)
	return string(text)
}

var aclRow = regexp.MustCompile("(?m)^\\| ([a-z -]+) \\| (\\w+) \\| `(.+)` \\| (prefixed|literal) \\| (.+) \\|$")

// documentedACLs reads the rows of the page's table that are for these purposes.
func documentedACLs(t *testing.T, names *strings.Replacer, purposes ...string) (acls []rig.ACL) {
	t.Helper()
	for _, row := range aclRow.FindAllStringSubmatch(page(t), -1) {
		if !slices.Contains(purposes, row[1]) {
			continue
		}
		for operation := range strings.SplitSeq(row[5], ", ") {
			acl := rig.ACL{Name: names.Replace(row[3]), Prefixed: row[4] == "prefixed"}
			assert.NoError(t, errors.Join(acl.Resource.UnmarshalText([]byte(row[2])), acl.Operation.UnmarshalText([]byte(operation))))
			acls = append(acls, acl)
		}
	}
	if len(acls) == 0 {
		t.Fatalf("the page lists no ACL for %v", purposes)
	}
	return acls
}

// spelled gives an operation as the page does: DESCRIBE_CONFIGS is DescribeConfigs.
func spelled(operation kmsg.ACLOperation) (name string) {
	for word := range strings.SplitSeq(operation.String(), "_") {
		name += word[:1] + strings.ToLower(word[1:])
	}
	return name
}

// documentedGrants reads the page's statements that make the account.
func documentedGrants(t *testing.T) []string {
	t.Helper()
	statements := regexp.MustCompile(`(?m)^(CREATE USER|GRANT) .*;$`).FindAllString(page(t), -1)
	if len(statements) == 0 {
		t.Fatal("the page has no GRANT")
	}
	return statements
}

// refused checks that a call failed with this status and these words, and told no secret.
func refused(t *testing.T, result rig.Result, status int, words ...string) {
	t.Helper()
	t.Log(strings.TrimSpace(result.Stderr))
	if result.Code != status {
		t.Errorf("exit status %d, want %d", result.Code, status)
	}
	assert.Contains(t, result.Stderr, words...)
	if strings.Contains(result.Stderr, rig.Password) || strings.Contains(result.Stderr, wrongPassword) {
		t.Error("the error holds a password")
	}
}
