package rocketmq

import (
	"bytes"
	"errors"
	"strings"
	"testing"

	"binrelay/tests/assert"
)

func TestKeysThatAreNoStringsAreQuoted(t *testing.T) {
	for written, want := range map[string]string{
		`{"a":{0:"x:{,",-1:[1,2,{3:4}]}}`: `{"a":{"0":"x:{,","-1":[1,2,{"3":4}]}}`,
		"{ {\"q\":\"}\\\"\"}: 1,\n\t7:2}": `{"{\"q\":\"}\\\"\"}":1,"7":2}`,
	} {
		assert.Equal(t, string(quoteKeys([]byte(written))), want)
	}
}

func TestAnotherServersAnswerIsRefused(t *testing.T) {
	for _, answer := range []string{"HTTP/1.1 400 Bad Request\r\n", "\x00\x00\x00\x02\x00\x00\x00\x00", "\x00\x00\x00\x05\x00\x00\x00\x01x"} {
		_, err := readResponse(strings.NewReader(answer))
		assert.Equal(t, errors.Is(err, errNotRocketMQ), true)
	}
}

func FuzzAnswers(f *testing.F) {
	f.Add([]byte(`{{"a":"\`))
	f.Add([]byte("\x00\x00\x00\x00\x00\x00\x00\x00"))
	f.Add(bytes.Repeat([]byte{0, 0, 0, 90}, 30))
	f.Fuzz(func(t *testing.T, answer []byte) {
		quoteKeys(answer)
		messages, err := parseMessages(answer)
		if err == nil && len(answer) > 0 && len(messages) == 0 {
			t.Error("bytes were taken for no message")
		}
	})
}
