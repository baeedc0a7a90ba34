package install

import (
	"context"
	"errors"
	"path/filepath"
)

// KDC returns the distribution's MIT krb5kdc, and the folder of its database modules. kdb5_util and kadmin.local are beside it.
func KDC(ctx context.Context) (kdc Program, modules string, err error) {
	if kdc, err = fromDebian(ctx, "usr/sbin/krb5kdc", "krb5-kdc", "krb5-admin-server"); err != nil {
		return kdc, "", err
	}
	found := glob(kdc.Prefix(), "lib/*/krb5/plugins/kdb/db2.so")
	if len(found) == 0 {
		return kdc, "", errors.New("the package krb5-kdc has no database module")
	}
	return kdc, filepath.Dir(found[0]), nil
}
