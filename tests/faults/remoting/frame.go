// Package remoting reads RocketMQ for the judge and the proxies. It shares no code with the product's client.
package remoting

import (
	"encoding/binary"
	"encoding/json"
	"io"
)

// Header is what the fault suite needs of a request or an answer.
type Header struct {
	Code   int               `json:"code"`
	Remark string            `json:"remark,omitempty"`
	Fields map[string]string `json:"extFields"`
}

// Frame is one request or answer.
type Frame struct {
	Header
	// Body is the end of Raw, which is the frame as it was sent.
	Body, Raw []byte
}

// ReadFrame reads the frame's length, the header's length, a JSON header and the body.
func ReadFrame(from io.Reader) (Frame, error) {
	var size [4]byte
	if _, err := io.ReadFull(from, size[:]); err != nil {
		return Frame{}, err
	}
	raw := append(size[:], make([]byte, binary.BigEndian.Uint32(size[:]))...)
	if _, err := io.ReadFull(from, raw[4:]); err != nil {
		return Frame{}, err
	}
	bodyStart := 8 + binary.BigEndian.Uint32(raw[4:])
	frame := Frame{Body: raw[bodyStart:], Raw: raw}
	err := json.Unmarshal(raw[8:bodyStart], &frame.Header)
	return frame, err
}

func writeRequest(to io.Writer, header Header) error {
	text, err := json.Marshal(header)
	if err != nil {
		return err
	}
	frame := binary.BigEndian.AppendUint32(nil, uint32(4+len(text)))
	frame = binary.BigEndian.AppendUint32(frame, uint32(len(text)))
	_, err = to.Write(append(frame, text...))
	return err
}
