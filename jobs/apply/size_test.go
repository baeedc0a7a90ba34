package apply

import (
	"io"
	"slices"
	"testing"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"binrelay/shared/fault"
)

func TestARefusedSizeIsNotTriedAgain(t *testing.T) {
	size, refusal := batchSize{most: 100, batchRows: 100}, mysql.NewDefaultError(mysql.ER_TRANS_CACHE_FULL)
	var tried []int
	for err := error(nil); !fault.IsPermanent(err) && len(tried) < 10; err = size.shrink(size.batchRows, refusal) {
		tried = append(tried, size.batchRows)
	}
	if !slices.Equal(tried, []int{100, 25, 6, 1}) {
		t.Errorf("tried %v", tried)
	}
}

func TestOnlyARepeatedFaultShrinksTheBatch(t *testing.T) {
	size := batchSize{most: 100, batchRows: 100}
	var sizes []int
	for range 2 {
		_ = size.shrink(100, io.EOF)
		sizes = append(sizes, size.batchRows)
	}
	for minutes := range 4 {
		size.grow(time.Now().Add(time.Duration(minutes) * time.Minute))
		sizes = append(sizes, size.batchRows)
	}
	if !slices.Equal(sizes, []int{100, 25, 25, 50, 100, 100}) {
		t.Errorf("the sizes were %v", sizes)
	}
}
