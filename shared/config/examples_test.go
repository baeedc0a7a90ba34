package config

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// Outside scripts write these names.
const everyFixedName = `
name: shop
mysql: {address: 127.0.0.1:3306, user: canal, password: "${MYSQL_PASSWORD}", start: latest}
kafka: {brokers: [127.0.0.1:9092], delivery: exactly-once}
redis: {url: "redis://127.0.0.1:6379/0", lease: 3s}
tables: {include: ['shop\..*'], exclude: []}
topics:
  prefix: ""
  partitions: 6
  rules: [{tables: 'tms_\d+\.order_\d+', topic: tms_order, partitions: 12, key: [tenant_id]}]
messages: {format: canal, values: strings, pack: false}
functions: {route_url: "", ddl_url: "", token: ""}
audit: {schedule: "@hourly", apply: false, idle_after: 720h, grace: 168h, protect: []}
http: {listen: 127.0.0.1:11112}`

var (
	codeBlock = regexp.MustCompile("(?s)```(yaml|properties)\n(.*?)```")
	// secretPath and otherTool find what an example needs of its machine, and the files of other programs.
	secretPath = regexp.MustCompile(`((?:password|token|url)_file: )[^\s,}]+`)
	otherTool  = regexp.MustCompile(`(?m)^(scrape_configs|rule_files|apiVersion|services|image):`)
)

func TestExamplesLoad(t *testing.T) {
	if _, err := load(t, everyFixedName, "MYSQL_PASSWORD=secret"); err != nil {
		t.Error(err)
	}
	secret := filepath.Join(folder(t, map[string]string{"secret": "secret"}), "secret")
	pages, _ := filepath.Glob("../../docs/*.md")
	loaded := map[string]int{}
	for _, page := range append(pages, "../../README.md") {
		text, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		for _, block := range codeBlock.FindAllStringSubmatch(string(text), -1) {
			language, example := block[1], block[2]
			var environ []string
			for _, variable := range reference.FindAllStringSubmatch(example, -1) {
				environ = append(environ, variable[1]+"=a-secret-of-some-length")
			}
			switch {
			case language == "properties" && strings.Contains(example, "canal."):
				_, err = Load(conf(t, "", example), environ)
			case language == "yaml" && !otherTool.MatchString(example):
				_, err = load(t, secretPath.ReplaceAllString(example, "${1}"+secret), environ...)
			default:
				continue
			}
			loaded[filepath.Base(page)]++
			if err != nil {
				t.Errorf("%s: %v in:\n%s", page, err, example)
			}
		}
	}
	if loaded["README.md"] == 0 || loaded["configuration.md"] == 0 {
		t.Errorf("examples were found only in %v", loaded)
	}
}
