package memredis

import (
	"crypto/sha1"
	"fmt"
	"strings"

	lua "github.com/yuin/gopher-lua"
)

// scripts runs Lua.
type scripts struct {
	state *lua.LState
	// byDigest has the compiled scripts.
	byDigest map[string]*lua.LFunction
}

func newScripts(run func(command []string) reply) *scripts {
	state := lua.NewState(lua.Options{SkipOpenLibs: true, CallStackSize: 16, RegistrySize: 256})
	lua.OpenBase(state)
	state.SetTop(0)
	// Only an unknown command fails, which the simulation reports, so pcall need not differ.
	call := func(state *lua.LState) int {
		command := make([]string, state.GetTop())
		for i := range command {
			command[i] = state.ToString(i + 1)
		}
		result, _ := toLua(state, string(run(command)))
		state.Push(result)
		return 1
	}
	state.SetGlobal("redis", state.SetFuncs(state.NewTable(), map[string]lua.LGFunction{"call": call, "pcall": call}))
	return &scripts{state, map[string]*lua.LFunction{}}
}

// load returns the script's digest.
func (s *scripts) load(source string) string {
	digest := fmt.Sprintf("%x", sha1.Sum([]byte(source)))
	s.byDigest[digest], _ = s.state.LoadString(source) // run refuses a script that does not compile
	return digest
}

// run takes the number of keys, the keys and the arguments.
func (s *scripts) run(digest string, args []string) reply {
	script := s.byDigest[digest]
	if script == nil {
		return failure("NOSCRIPT No matching script")
	}
	list := func(texts []string) *lua.LTable {
		table := s.state.CreateTable(len(texts), 0)
		for _, text := range texts {
			table.Append(lua.LString(text))
		}
		return table
	}
	end := 1 + number(args[0])
	s.state.SetGlobal("KEYS", list(args[1:end]))
	s.state.SetGlobal("ARGV", list(args[end:]))
	if err := s.state.CallByParam(lua.P{Fn: script, NRet: 1, Protect: true}); err != nil {
		return failure("ERR " + err.Error())
	}
	defer s.state.Pop(1)
	return fromLua(s.state.Get(-1))
}

func fromLua(result lua.LValue) reply {
	switch result := result.(type) {
	case *lua.LTable:
		items := make([]reply, result.Len())
		for i := range items {
			items[i] = fromLua(result.RawGetInt(i + 1))
		}
		return array(items...)
	case lua.LNumber:
		return integer(int(result))
	case lua.LString:
		return bulk(string(result))
	default:
		return null
	}
}

// toLua decodes the first reply in the text, and returns what follows it.
func toLua(state *lua.LState, text string) (_ lua.LValue, rest string) {
	line, rest, _ := strings.Cut(text[1:], "\r\n")
	switch n := number(line); {
	case text[0] == '-':
		state.RaiseError("%s", line)
	case text[0] == ':':
		return lua.LNumber(n), rest
	case text[0] == '$' && n < 0:
		return lua.LFalse, rest
	case text[0] == '$':
		return lua.LString(rest[:n]), rest[n+2:]
	case text[0] == '*':
		table := state.CreateTable(n, 0)
		for range n {
			var item lua.LValue
			item, rest = toLua(state, rest)
			table.Append(item)
		}
		return table, rest
	}
	return lua.LString(line), rest
}
