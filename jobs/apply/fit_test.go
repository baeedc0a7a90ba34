package apply

import (
	"testing"

	"github.com/tidwall/gjson"

	"binrelay/shared/change"
)

func TestWhatAColumnKeeps(t *testing.T) {
	for _, test := range []struct {
		column     change.Column
		kept, lost []string
	}{
		{change.Column{Type: "decimal", Scale: 2}, []string{"1", "1.25", "1.2500", "0E-10"}, []string{"1.251", "1E-7"}},
		{change.Column{Type: "float"}, []string{"0.1", "1.4E-45", "3.4028235E38", "1.6777216E7", "0.0"}, []string{"0.123456789", "1.6777217E7", "1.0E-60"}},
		{change.Column{Type: "date"}, []string{"2020-01-01", "2020-01-01 00:00:00.000"}, []string{"2020-01-01 00:00:01"}},
		{change.Column{Type: "time", Scale: 1}, []string{"-838:59:59", "01:00:00.500"}, []string{"01:00:00.55", "2020-01-01 01:00:00"}},
		{change.Column{Type: "char"}, []string{"", " a"}, []string{"a "}},
		{change.Column{Type: "varchar", Length: 2}, []string{"é "}, []string{"ab "}},
		{change.Column{Type: "binary", Length: 2}, []string{"ab"}, []string{"a"}},
	} {
		c := column{Column: test.column}
		for want, texts := range map[bool][]string{true: test.kept, false: test.lost} {
			for _, text := range texts {
				if c.keeps(gjson.Result{Type: gjson.String, Str: text}, []byte(text)) != want {
					t.Errorf("%s keeps %q: %t", c.Type, text, !want)
				}
			}
		}
	}
}
