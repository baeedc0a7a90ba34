// Package memredis is a Redis in memory, behind the real client and the simulated network. It runs the product's
// own scripts. Unlike miniredis it goes by the test's clock, can be rewound, and compiles each script only once.
package memredis

import (
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// Server is safe for concurrent use.
type Server struct {
	// mu guards the fields below, and is held while a command runs.
	mu      sync.Mutex
	keys    Backup
	history []Backup
	// written says that the command in hand has changed a key.
	written bool
	scripts *scripts
	// subscribers is by channel, and may have connections that have ended.
	subscribers map[string][]*conn
	unknown     []string
}

// Backup is all keys at one moment. The zero value is an empty Redis.
type Backup map[string]value

// value is a string or a hash. A hash is replaced, never changed, so backups can share it.
type value struct {
	text   string
	fields map[string]string
	// expiry is zero for a key that stays.
	expiry time.Time
}

// NewServer makes an empty server.
func NewServer() *Server {
	s := &Server{keys: Backup{}, subscribers: map[string][]*conn{}}
	s.scripts = newScripts(s.run)
	return s
}

// History has the keys as each write has left them, oldest first. The caller must not change it.
func (s *Server) History() []Backup {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.history
}

// runAndRecord is for a client's command. The commands of a script make one write.
func (s *Server) runAndRecord(command []string) reply {
	s.written = false
	answer := s.run(command)
	if s.written {
		s.history = append(s.history, maps.Clone(s.keys))
	}
	return answer
}

// Restore replaces all keys. They expire at their old times, as in a replica that lags.
func (s *Server) Restore(backup Backup) {
	s.mu.Lock()
	defer s.mu.Unlock()
	clear(s.keys)
	maps.Copy(s.keys, backup)
}

// Delete removes a key, and reports whether it existed.
func (s *Server) Delete(key string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.run([]string{"del", key}) == integer(1)
}

// DropSubscribers closes the connections that subscribe to a channel, and reports whether there were any.
func (s *Server) DropSubscribers(channel string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	living := slices.DeleteFunc(s.subscribers[channel], (*conn).hasEnded)
	delete(s.subscribers, channel)
	for _, c := range living {
		c.receive(nil, io.EOF)
	}
	return len(living) > 0
}

// Unknown lists the commands that clients have sent, and that this package lacks.
func (s *Server) Unknown() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Compact(slices.Sorted(slices.Values(s.unknown)))
}

func (s *Server) get(key string) (value, bool) {
	v, found := s.keys[key]
	if found && !v.expiry.IsZero() && time.Now().After(v.expiry) {
		delete(s.keys, key)
		return value{}, false
	}
	return v, found
}

func (s *Server) run(command []string) reply {
	switch name, args := strings.ToLower(command[0]), command[1:]; name {
	case "eval":
		return s.scripts.run(s.scripts.load(args[0]), args[1:])
	case "evalsha":
		return s.scripts.run(args[0], args[1:])
	case "get":
		v, found := s.get(args[0])
		return bulkIf(v.text, found)
	case "set":
		return s.set(args[0], args[1], args[2:])
	case "exists", "del":
		return s.count(args, name == "del")
	case "pubsub":
		if strings.EqualFold(args[0], "numsub") {
			s.subscribers[args[1]] = slices.DeleteFunc(s.subscribers[args[1]], (*conn).hasEnded)
			return array(bulk(args[1]), integer(len(s.subscribers[args[1]])))
		}
	case "lpop":
		return null // no command here makes a list
	case "hget", "hgetall", "hscan", "hset", "hdel", "hincrby":
		return s.onHash(name, args[0], args[1:])
	}
	return s.refuse(command[0])
}

func (s *Server) refuse(command string) reply {
	s.unknown = append(s.unknown, command)
	return failure("ERR unknown command " + command)
}

func (s *Server) set(key, text string, options []string) reply {
	v := value{text: text}
	if len(options) > 0 {
		unit := map[string]time.Duration{"ex": time.Second, "px": time.Millisecond}[strings.ToLower(options[0])]
		if unit == 0 || len(options) != 2 {
			return s.refuse("set " + strings.Join(options, " "))
		}
		v.expiry = time.Now().Add(time.Duration(number(options[1])) * unit)
	}
	s.keys[key], s.written = v, true
	return ok
}

func (s *Server) count(keys []string, remove bool) reply {
	count := 0
	for _, key := range keys {
		if _, found := s.get(key); found {
			count++
		}
		if remove {
			delete(s.keys, key)
			s.written = true
		}
	}
	return integer(count)
}

func (s *Server) onHash(command, key string, args []string) reply {
	v, _ := s.get(key)
	switch command {
	case "hget":
		text, found := v.fields[args[0]]
		return bulkIf(text, found)
	case "hgetall":
		return pairs(v.fields)
	case "hscan":
		if slices.Contains(args, "match") {
			return s.refuse("hscan match")
		}
		return array(bulk("0"), pairs(v.fields))
	}
	fields := map[string]string{}
	maps.Copy(fields, v.fields)
	var answer int
	switch command {
	case "hset":
		for pair := range slices.Chunk(args, 2) {
			fields[pair[0]] = pair[1]
		}
		answer = len(fields) - len(v.fields)
	case "hdel":
		for _, field := range args {
			delete(fields, field)
		}
		answer = len(v.fields) - len(fields)
	default:
		answer = number(fields[args[0]]) + number(args[1])
		fields[args[0]] = strconv.Itoa(answer)
	}
	s.keys[key], s.written = value{fields: fields, expiry: v.expiry}, true
	if len(fields) == 0 {
		delete(s.keys, key)
	}
	return integer(answer)
}

func pairs(fields map[string]string) reply {
	items := make([]reply, 0, 2*len(fields))
	for field, text := range fields {
		items = append(items, bulk(field), bulk(text))
	}
	return array(items...)
}
