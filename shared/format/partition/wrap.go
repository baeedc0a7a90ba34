package partition

import (
	"strconv"
	"strings"

	"binrelay/shared/change"
	"binrelay/shared/format/message"
)

// wrapSign joins one of Canal's hashes and the count by which it is divided first, as in canal%6.
const wrapSign = "%"

// Wrap names the hash that chooses among count partitions as the given one does, and then takes the remainder
// by the partitions that there are. Canal does that on RocketMQ. The hashes of other programs stay as they are.
func Wrap(hash string, count, partitions int32) string {
	if partition, isFixed := parseFixed(hash); isFixed {
		return Fixed(partition % partitions)
	}
	if !isCanals(hash) || count <= partitions || count%partitions == 0 {
		return hash
	}
	return hash + wrapSign + strconv.Itoa(int(count))
}

// Unwrap returns the hash and the count that a name such as canal%6 was made of. For any other name the count is 0.
func Unwrap(hash string) (plain string, count int32) {
	plain, digits, _ := strings.Cut(hash, wrapSign)
	number, err := strconv.ParseUint(digits, 10, 30)
	if err != nil || number == 0 || !isCanals(plain) || strconv.FormatUint(number, 10) != digits {
		return hash, 0
	}
	return plain, int32(number)
}

func isCanals(hash string) bool { return hash == Canal || hash == CanalKey || hash == CanalTable }

// unwrapped returns the pin that chooses a number before it is wrapped, if the pin's hash wraps.
func unwrapped(pin change.Pin) (_ change.Pin, wraps bool) {
	pin.Hash, pin.Partitions = Unwrap(pin.Hash)
	return pin, pin.Partitions > 0
}

func (p Placer) wrappedAt(partitions int32) Placer {
	return Placer{func(stamp *message.Stamp, row *change.RowChange) int32 { return p.Partition(stamp, row) % partitions }, p.MovesKey}
}
