package apply

import (
	"strings"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"

	"binrelay/shared/fault"
)

func TestRefusalsRepeatNoRowData(t *testing.T) {
	for text, kept := range map[string]string{
		"Duplicate entry 'private' for key 'k'":                                  "for key 'k'",
		"Duplicate entry 'it' for 'private' for key 'k'":                         "for key 'k'",
		"Incorrect datetime value: 'a\nprivate' for column `d`.`t`.`c` at row 1": "for column `d`.`t`.`c`",
		"Incorrect string value: 'private' for column 'c' at row 1":              "for column 'c'",
		"Truncated incorrect DOUBLE value: 'private'":                            "DOUBLE",
		"Incorrect decimal value: '0' for column '' at row -1, value: 'private'": "decimal",
		"Cannot convert string 'private' from utf8mb4 to latin1":                 "Cannot convert string",
		"Invalid utf8mb4 character string: 'private'":                            "utf8mb4",
		"Data too long for column 'c' at row 1":                                  "for column 'c' at row 1",
	} {
		err := new(conn).explain(&mysql.MyError{Code: mysql.ER_TRUNCATED_WRONG_VALUE, Message: text})
		if !fault.IsPermanent(err) || strings.Contains(err.Error(), "private") || !strings.Contains(err.Error(), kept) {
			t.Errorf("%q becomes %q", text, err)
		}
	}
	if err := new(conn).explain(&mysql.MyError{Code: mysql.ER_LOCK_DEADLOCK}); fault.IsPermanent(err) {
		t.Errorf("a deadlock is not tried again: %v", err)
	}
}
