package rocketmq

import (
	"crypto/hmac"
	"crypto/sha1"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"slices"
	"strconv"
)

// A frame is its length, the length of its JSON header, that header, and a body. Numbers are big-endian.

// MaxFrameBytes is the most that a server takes in one request, whatever its maxMessageSize.
const MaxFrameBytes = 16 << 20

const (
	// maxAnswerBytes leaves room for the lists of a very large cluster.
	maxAnswerBytes = 256 << 20
	// clientVersion is the number of release 4.5.2, whose requests every later release takes.
	clientVersion = 317
)

// The codes of requests.
const (
	pullMessages      = 11
	setGroupOffset    = 15
	putTopic          = 17
	getTopicConfigs   = 21
	getBrokerConfig   = 26
	getMaxOffset      = 30
	getGroupOffsets   = 43
	getRoute          = 105
	getBrokers        = 106
	getGroups         = 201
	getTopicStats     = 202
	getGroupMembers   = 203
	getTopics         = 206
	deleteTopic       = 215
	deleteRoute       = 216
	sendMessage       = 310
	sendBatchMessages = 320
)

type fields map[string]string

type request struct {
	code   int
	fields fields
	body   []byte
	// right and subject say what the user must be allowed, such as Pub on a topic.
	right, subject string
}

type header struct {
	Code     int    `json:"code"`
	Language string `json:"language"`
	Version  int    `json:"version"`
	Opaque   int    `json:"opaque"`
	Flag     int    `json:"flag"`
	Remark   string `json:"remark,omitempty"`
	Fields   fields `json:"extFields,omitempty"`
}

type response struct {
	header
	body []byte
}

func itoa[T int | int32 | int64](number T) string { return strconv.FormatInt(int64(number), 10) }

func (r *request) sign(accessKey, secretKey string) {
	signed := fields{"AccessKey": accessKey}
	maps.Copy(signed, r.fields)
	mac := hmac.New(sha1.New, []byte(secretKey))
	for _, name := range slices.Sorted(maps.Keys(signed)) {
		mac.Write([]byte(signed[name]))
	}
	mac.Write(r.body)
	signed["Signature"] = base64.StdEncoding.EncodeToString(mac.Sum(nil))
	r.fields = signed
}

func (r *request) write(conn io.Writer) error {
	text, _ := json.Marshal(header{Code: r.code, Language: "GO", Version: clientVersion, Fields: r.fields}) // only strings and numbers
	head := binary.BigEndian.AppendUint32(nil, uint32(4+len(text)+len(r.body)))
	head = binary.BigEndian.AppendUint32(head, uint32(len(text)))
	frame := net.Buffers{append(head, text...), r.body}
	_, err := frame.WriteTo(conn)
	return err
}

var errNotRocketMQ = errors.New("it does not speak RocketMQ's remoting protocol")

func readResponse(conn io.Reader) (answer response, err error) {
	var lengths [8]byte
	if _, err := io.ReadFull(conn, lengths[:]); err != nil {
		return answer, err
	}
	total, headerBytes := int64(binary.BigEndian.Uint32(lengths[:]))-4, int64(binary.BigEndian.Uint32(lengths[4:]))
	if total > maxAnswerBytes || headerBytes > total {
		return answer, errNotRocketMQ
	}
	frame := make([]byte, total)
	if _, err := io.ReadFull(conn, frame); err != nil {
		return answer, err
	}
	if json.Unmarshal(frame[:headerBytes], &answer.header) != nil {
		return answer, errNotRocketMQ
	}
	answer.body = frame[headerBytes:]
	return answer, nil
}

func (r response) number(field string) (int64, error) {
	number, err := strconv.ParseInt(r.Fields[field], 10, 64)
	if err != nil {
		return 0, fmt.Errorf("RocketMQ's answer lacks the number %s", field)
	}
	return number, nil
}

// decode reads the body of an answer, unless there is an error.
func decode[T any](answer response, err error) (value T, _ error) {
	if err != nil {
		return value, err
	}
	if err := json.Unmarshal(quoteKeys(answer.body), &value); err != nil {
		return value, fmt.Errorf("read RocketMQ's answer: %w", err)
	}
	return value, nil
}

// quoteKeys makes JSON of what the servers write, in which a key may be a bare number or a whole object.
func quoteKeys(text []byte) []byte {
	var valid, open []byte
	for i := 0; i < len(text); {
		c := text[i]
		isKey := len(open) > 0 && open[len(open)-1] == '{' && (valid[len(valid)-1] == '{' || valid[len(valid)-1] == ',')
		switch {
		case c == '"':
			end := endOfString(text, i)
			valid, i = append(valid, text[i:end]...), end
			continue
		case isKey && (c == '{' || c == '-' || '0' <= c && c <= '9'):
			end := endOfKey(text, i)
			key, _ := json.Marshal(string(text[i:end]))
			valid, i = append(valid, key...), end
			continue
		case c == '{' || c == '[':
			open = append(open, c)
		case (c == '}' || c == ']') && len(open) > 0:
			open = open[:len(open)-1]
		}
		if c > ' ' {
			valid = append(valid, c)
		}
		i++
	}
	return valid
}

func endOfString(text []byte, start int) int {
	for i := start + 1; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case '"':
			return i + 1
		}
	}
	return len(text)
}

// endOfKey finds the colon that follows a number or an object.
func endOfKey(text []byte, start int) int {
	depth := 0
	for i := start; i < len(text); i++ {
		switch c := text[i]; {
		case c == '"':
			i = endOfString(text, i) - 1
		case c == '{':
			depth++
		case c == '}':
			depth--
		case c == ':' && depth == 0:
			return i
		}
	}
	return len(text)
}
