package config

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/unicode"
)

const cleanYAML = `# 订单 誠
name: shop
mysql:
  user: canal
  start: 2026-01-31T08:00:00+08:00
  accept_statements: true
  tls: {enabled: false}
tables:
  include:
    - 'shop\..*'
topics:
  partitions: 12
messages:
  values: typed
`

func replacing(pattern, with string) func(string) string {
	return func(text string) string { return regexp.MustCompile(pattern).ReplaceAllString(text, with) }
}

func encodedAs(charset encoding.Encoding) func(string) string {
	return func(text string) string {
		encoded, _ := charset.NewEncoder().String(text)
		return encoded
	}
}

// Ways to save either kind of file that must change nothing. In GBK, 誠 ends in a backslash.
var harmless = map[string]func(string) string{
	"CRLF":             replacing("\n", "\r\n"),
	"CR":               replacing("\n", "\r"),
	"mixed line ends":  replacing("e\n", "e\r\n"),
	"no last line end": replacing("\n$", ""),
	"blank lines":      replacing("e\n", "e\n  \n\n"),
	"trailing spaces":  replacing(`(e|\d\d|\$)\n`, "$1  \n"),
	"comments":         replacing(`(true|false|\d\d)\n`, "$1 # why\n"),
	"capitals":         strings.NewReplacer("true", "TRUE", "false", "False", "typed", "Typed", "lz4", "LZ4").Replace,
	"byte-order mark":  encodedAs(unicode.UTF8BOM),
	"UTF-16LE":         encodedAs(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)),
	"UTF-16BE":         encodedAs(unicode.UTF16(unicode.BigEndian, unicode.UseBOM)),
	"GBK":              func(text string) string { return encodedAs(simplifiedchinese.GBK)("# 誠\n" + text) },
	"offset":           replacing(`T(08:00:00\+08):00`, " ${1}00"),
}

func TestSavingChangesNoSetting(t *testing.T) {
	sample := map[string]string{"binrelay.yaml": cleanYAML}
	for _, name := range []string{canalServerFile, instancePath} {
		text, err := os.ReadFile(filepath.Join(sampleConf, name))
		if err != nil {
			t.Fatal(err)
		}
		sample[name] = string(text)
	}
	settings := func(files map[string]string, path string) Pipeline {
		p, _ := mustLoad(t, filepath.Join(folder(t, files), path))
		p.Topics.Previous.Rules, p.Topics.Previous.Sizes = nil, nil // Canal does mind a trailing space
		return p
	}
	for how, save := range harmless {
		saved := map[string]string{}
		for name, text := range sample {
			saved[name] = save(text)
		}
		if reflect.DeepEqual(saved, sample) {
			t.Errorf("%s changes no file", how)
		}
		for _, path := range []string{"binrelay.yaml", "."} {
			if got, want := settings(saved, path), settings(sample, path); !reflect.DeepEqual(got, want) {
				t.Errorf("%s with %s:\n got %+v\nwant %+v", path, how, got, want)
			}
		}
	}
}

func TestSlipsInYAMLAreNamedWithTheirLine(t *testing.T) {
	for _, c := range []struct{ old, typed, want string }{
		{"# 订单 誠", "```yaml", "line 1 is a Markdown fence"},
		{"  user", "\tuser", "line 4 is indented with a tab"},
		{"name: ", "name:\u00a0", "line 2 has a no-break"},
		{"  user:", "  user\u00a0:", "line 4 has a no-break"},
		{"name: ", "name：", "line 2 has a full-width colon"},
		{"name: shop", "canal.mq.topic=shop", "line 2 is one of Canal's properties"},
		{`'shop\..*'`, `‘shop\..*’`, ":10: tables.include[0]: is in curly quotes"},
		{`'shop\..*'`, `"shop\..*"`, "line 10: found unknown escape"},
		{`'shop\..*'`, "shop.\xb6\xa9\xb5\xa5", ":10: tables.include[0]: is not UTF-8"},
		{"name: shop", "name: 商店", `:2: name "商店" must be`},
		{"partitions: 12", "partitions: 1,200", ":12: topics.partitions"},
		{"partitions: 12", "partitions: 999999", ":12: topics.partitions must be"},
		{"partitions: 12", "partitons: 12", ":12: topics.partitons: unknown key; did you mean partitions?"},
		{"partitions: 12", "rules: [{tables: a, hash: md5}]", ":12: topics.rules[0].hash"},
		{"partitions: 12", "previous: {partitions: 3}", ":12: topics.previous.hash is missing"},
		{"user: canal", "user: c\x00", ":4: holds a NUL"},
	} {
		if _, err := load(t, strings.Replace(cleanYAML, c.old, c.typed, 1)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q: got %v, want %s", c.typed, err, c.want)
		}
	}
}

func TestWhatMayBeAnAccidentGetsANotice(t *testing.T) {
	for text, want := range map[string]string{"": "sets nothing", "# gone\n": "sets nothing", "http: {}\nname:\n": ":2: name has no value", cleanYAML: ""} {
		loaded, err := load(t, text)
		if notices := strings.Join(loaded.Notices, "\n"); err != nil || !strings.Contains(notices, want) || (want == "") != (notices == "") {
			t.Errorf("%q: notices %q (%v), want %q", text, notices, err, want)
		}
	}
	_, notices := mustLoad(t, conf(t, "```\r\ncanal.mq.topic=a\r\ncanal.mq.topic=b", `canal.instance.dbPassword="hunter2"`))
	for _, want := range []string{"CRLF", ":2: the line is neither", ":4: canal.mq.topic replaces", "dbPassword: the spaces, quotes"} {
		if !strings.Contains(notices, want) || strings.Contains(notices, "hunter2") {
			t.Errorf("want %q in:\n%s", want, notices)
		}
	}
	if _, err := Load(conf(t, "", `canal.mq.topic="a"`), nil); err == nil || !strings.Contains(err.Error(), ":2: canal.mq.topic: is in quotes") {
		t.Errorf("quotes: %v", err)
	}
}

func TestAliasBombsAreRefusedUnexpanded(t *testing.T) {
	var nested strings.Builder
	nested.WriteString("a0: &a0 [x]\n")
	for i := range 40 {
		fmt.Fprintf(&nested, "a%d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d,", i), 9))
	}
	long := "tables: {include: [&p " + strings.Repeat("x", 400_000) + strings.Repeat(", *p", 1000) + "]}"
	for _, bomb := range []string{nested.String(), long, "pipelines: &self [*self]"} {
		if _, err := load(t, bomb); err == nil || !strings.Contains(err.Error(), "aliases expand") {
			t.Errorf("%.40q: %.200v", bomb, err)
		}
	}
}
