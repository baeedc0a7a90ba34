package condition

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"binrelay/shared/change"
)

// ErrInexact refuses the two forms in which MySQL does not compare exact numbers exactly.
var ErrInexact = errors.New("MySQL's own answer is not exact for an IN that mixes fractions with numbers beyond the column's sign, " +
	"or for a BETWEEN of NULL and a number of more than 15 digits; write single comparisons")

// interval is BETWEEN.
type interval struct{ subject, least, most operand }

func (i interval) compile(s scope) (test, error) {
	const doubleDigits = 15
	operands := []operand{i.subject, i.least, i.most}
	isLong := func(o operand) bool {
		if o.kind == identifier {
			column, _ := s(o.text)
			return column.Type == "decimal" && column.Length > doubleDigits
		}
		return o.kind == numberLiteral && len(strings.Trim(o.text, "-0.")) > doubleDigits
	}
	if slices.Contains(operands, operand{kind: nullLiteral}) && slices.ContainsFunc(operands, isLong) {
		return nil, ErrInexact
	}
	return junction{no, []node{comparison{">=", i.subject, i.least}, comparison{"<=", i.subject, i.most}}}.compile(s)
}

// checkList finds the lists for which MySQL takes an integer of the other signedness for one of the column's.
func checkList(column change.Column, list []operand) error {
	if column.Spelling() != change.Integer {
		return nil
	}
	var hasDecimal, hasOtherSign bool
	for _, member := range list {
		signed, signedErr := strconv.ParseInt(member.text, 10, 64)
		_, unsignedErr := strconv.ParseUint(member.text, 10, 64)
		switch unsigned := column.Unsigned || column.Type == "bit"; {
		case member.kind != numberLiteral:
		case signedErr != nil && unsignedErr != nil:
			hasDecimal = true
		case unsigned && signed < 0, !unsigned && signedErr != nil:
			hasOtherSign = true
		}
	}
	if hasDecimal && hasOtherSign {
		return ErrInexact
	}
	return nil
}
