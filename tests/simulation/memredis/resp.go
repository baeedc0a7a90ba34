package memredis

import (
	"bytes"
	"strconv"
	"strings"
)

// reply is an answer in the encoding RESP2.
type reply string

const (
	ok   reply = "+OK\r\n"
	null reply = "$-1\r\n"
)

func integer(n int) reply       { return reply(":" + strconv.Itoa(n) + "\r\n") }
func failure(text string) reply { return reply("-" + strings.ReplaceAll(text, "\n", " ") + "\r\n") }
func bulk(text string) reply    { return reply("$" + strconv.Itoa(len(text)) + "\r\n" + text + "\r\n") }

func bulkIf(text string, found bool) reply {
	if !found {
		return null
	}
	return bulk(text)
}

func array(items ...reply) reply {
	var all strings.Builder
	all.WriteString("*" + strconv.Itoa(len(items)) + "\r\n")
	for _, item := range items {
		all.WriteString(string(item))
	}
	return reply(all.String())
}

// number takes what is no number for 0, as Redis does with a missing field.
func number(text string) int {
	n, _ := strconv.Atoi(text)
	return n
}

// parse returns the first command and what follows it. The command is nil if it is not complete.
func parse(input []byte) (command []string, rest []byte) {
	rest = input
	length := func() (n int, complete bool) {
		line, after, complete := bytes.Cut(rest, []byte("\r\n"))
		if rest = after; complete {
			n = number(string(line[1:]))
		}
		return n, complete
	}
	count, _ := length()
	for range count {
		size, complete := length()
		if !complete || len(rest) < size+2 {
			return nil, input
		}
		command, rest = append(command, string(rest[:size])), rest[size+2:]
	}
	if command == nil {
		return nil, input
	}
	return command, rest
}
