package snapshot

import (
	"strconv"
	"time"

	"binrelay/shared/database"
)

// semiSyncDelay returns how long the server may now be hiding a logged transaction while it
// waits for a replica: its semi-synchronous timeout, or 0 if no transaction waits.
func semiSyncDelay(conn *database.Conn) (time.Duration, error) {
	// Ask twice, since one query could fall between the waits of two transactions.
	for range 2 {
		waiting, err := largest(conn, "SHOW GLOBAL STATUS LIKE 'Rpl\\_semi\\_sync\\_%\\_wait\\_sessions'")
		if err != nil {
			return 0, err
		}
		if waiting > 0 {
			const forEver = uint64(365 * 24 * time.Hour / time.Millisecond)
			timeout, err := largest(conn, "SHOW GLOBAL VARIABLES WHERE Variable_name IN ('rpl_semi_sync_master_timeout', 'rpl_semi_sync_source_timeout')")
			return time.Duration(min(timeout, forEver)) * time.Millisecond, err
		}
	}
	return 0, nil
}

// largest returns the largest of the numbers that a SHOW statement lists, or 0.
func largest(conn *database.Conn, query string) (most uint64, err error) {
	rows, err := conn.Query(query)
	for _, row := range rows {
		number, _ := strconv.ParseUint(row[1], 10, 64) // these variables are always numbers
		most = max(most, number)
	}
	return most, err
}
