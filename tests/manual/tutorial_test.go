package manual_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"binrelay/tests/rig"
)

// The tutorial's commands run in one shell as they are written, but for the ports.
func TestTheTutorialWorks(t *testing.T) {
	t.Parallel()
	mysql := rig.StartMySQL(t, rig.MySQL84, "--gtid-mode=ON", "--enforce-gtid-consistency=ON")
	// A cluster of its own, since the tutorial's topics have the same names as the README's.
	kafka := rig.StartKafka(t, rig.KafkaOptions{})
	functions := rig.FreeAddr(t)
	_, functionsPort, err := net.SplitHostPort(functions)
	must(t, err)
	page := strings.NewReplacer(
		"127.0.0.1:3306", mysql.Addr, "127.0.0.1:9092", kafka.Brokers[0], "127.0.0.1:6379", rig.StartRedis(t).Addr,
		"127.0.0.1:11112", rig.FreeAddr(t), "127.0.0.1:11113", rig.FreeAddr(t),
		"127.0.0.1:8080", functions, "PORT=8080", "PORT="+functionsPort,
	).Replace(read(t, "docs/tutorial.md"))
	_, page, found := strings.Cut(page, "\n## Start a relay\n")
	if !found {
		t.Fatal("the tutorial lacks the heading that follows the installation")
	}

	session, terminal := mysql.Session(t), openShell(t)
	for _, block := range regexp.MustCompile("(?s)```(\\w*)\n(.*?)```").FindAllStringSubmatch(page, -1) {
		switch language, text := block[1], block[2]; language {
		case "sql":
			for statement := range strings.Lines(text) {
				session.Exec(statement)
			}
		case "sh":
			terminal.expect(text, "…\n")
		case "console":
			for _, exchange := range strings.Split("\n"+text, "\n$ ")[1:] {
				command, output, _ := strings.Cut(exchange, "\n")
				terminal.expect(command, strings.TrimSuffix(output, "\n")+"\n")
			}
		default:
			t.Fatalf("cannot run a block of %q", language)
		}
	}
}

// shell is a reader's terminal: a bash that keeps its variables and background jobs between commands.
type shell struct {
	t      *testing.T
	input  io.Writer
	output *os.File
	lines  *bufio.Reader
}

// commandLimit bounds a command, with its repeats.
const commandLimit = time.Minute

func openShell(t *testing.T) *shell {
	t.Helper()
	dir := t.TempDir()
	must(t, os.Symlink(rig.Binary(t), filepath.Join(dir, "binrelay")))
	output, screen, err := os.Pipe()
	must(t, err)
	bash := exec.Command("bash")
	bash.Dir, bash.Stdout, bash.Stderr = dir, screen, screen
	bash.Env = append(rig.CleanEnv(), "PATH="+dir+":"+os.Getenv("PATH"), "no_proxy=127.0.0.1")
	bash.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	input, err := bash.StdinPipe()
	must(t, err)
	must(t, bash.Start())
	must(t, screen.Close())
	t.Cleanup(func() {
		// The process group includes the background jobs.
		must(t, syscall.Kill(-bash.Process.Pid, syscall.SIGKILL))
		_ = bash.Wait() // it reports the kill
		must(t, output.Close())
		checkLogs(t, dir)
	})
	s := &shell{t: t, input: input, output: output, lines: bufio.NewReader(output)}
	// The trap also sees a command that fails in the middle of a block.
	s.expect(`trap 'failed=1' ERR`, "")
	return s
}

// checkLogs shows the background jobs' logs after a failure, and fails if one of them crashed.
func checkLogs(t *testing.T, dir string) {
	t.Helper()
	names, err := filepath.Glob(filepath.Join(dir, "*.log"))
	must(t, err)
	for _, name := range names {
		log, err := os.ReadFile(name)
		must(t, err)
		if t.Failed() || regexp.MustCompile(`(?m)^(panic: |WARNING: DATA RACE)`).Match(log) {
			t.Errorf("%s:\n%s", filepath.Base(name), log)
		}
	}
}

// repeatable matches the commands that only look, which a reader repeats while a relay starts or catches up.
var repeatable = regexp.MustCompile(`^binrelay (status|tail|audit --history) `)

// expect fails the test unless the command succeeds and prints what the page shows.
func (s *shell) expect(command, shown string) {
	s.t.Helper()
	want, deadline := outputPattern(shown), time.Now().Add(commandLimit)
	must(s.t, s.output.SetReadDeadline(deadline.Add(commandLimit)))
	pace := time.NewTicker(250 * time.Millisecond)
	defer pace.Stop()
	for ; ; <-pace.C {
		printed, succeeded := s.run(command)
		if succeeded && want.MatchString(printed) {
			return
		}
		if !repeatable.MatchString(command) || time.Now().After(deadline) {
			s.t.Fatalf("$ %s\n%s\nsucceeded: %t. The page shows:\n%s", command, printed, succeeded, shown)
		}
	}
}

func (s *shell) run(command string) (printed string, succeeded bool) {
	s.t.Helper()
	const prompt = "command-failed="
	// Without the redirection, a command could read the lines that follow it.
	_, err := fmt.Fprintf(s.input, "failed=0\n{ %s\n} </dev/null\necho %s$failed\n", command, prompt)
	must(s.t, err)
	for {
		line, err := s.lines.ReadString('\n')
		if err != nil {
			s.t.Fatalf("$ %s\n%s\n%v", command, printed, err)
		}
		if failed, isPrompt := strings.CutPrefix(line, prompt); isPrompt {
			return printed, failed == "0\n"
		}
		// bash reports a killed job at some later command.
		if !strings.HasPrefix(line, "bash: line ") || !strings.Contains(line, " Killed ") {
			printed += line
		}
	}
}

// outputPattern matches the whole of an output. "…" stands for any text, and on a line of its own for any lines.
func outputPattern(shown string) *regexp.Regexp {
	var pattern strings.Builder
	for line := range strings.Lines(shown) {
		if line == "…\n" {
			pattern.WriteString(`(.*\n)*`)
		} else {
			pattern.WriteString(strings.ReplaceAll(regexp.QuoteMeta(line), "…", ".*"))
		}
	}
	return regexp.MustCompile(`^` + pattern.String() + `$`)
}
