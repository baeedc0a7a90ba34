package kafkaqueue

import (
	"bytes"

	"github.com/klauspost/compress/snappy/xerial"
	"github.com/twmb/franz-go/pkg/kgo"
)

// blockSnappy writes snappy in blocks of 32 KiB, as Kafka's Java client does. The broker
// checks those in one small buffer, where franz-go's single block needs two of the batch's size.
type blockSnappy struct{}

func (blockSnappy) Compress(dst *bytes.Buffer, src []byte, _ ...kgo.CompressFlag) ([]byte, kgo.CompressionCodecType) {
	dst.Grow(len(src) + 1<<10) // with the blocks' headers
	return xerial.Encode(dst.Bytes(), src), kgo.CodecSnappy
}
