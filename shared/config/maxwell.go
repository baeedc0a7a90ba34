package config

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"binrelay/shared/config/properties"
)

const maxwellProgram, maxwellFile = "Maxwell", "config.properties"

// maxwellKeys are the properties of Maxwell's file. They are read as Canal's are, and so are those of Kafka's client.
type maxwellKeys struct{ *canalKeys }

// maxwellFileOf returns the file of Maxwell's that a path stands for, if it does.
func maxwellFileOf(path string) (file string, isMaxwell bool) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		file = filepath.Join(path, maxwellFile)
		return file, exists(file) && !exists(filepath.Join(path, canalServerFile))
	}
	name := filepath.Base(path)
	return path, strings.HasSuffix(name, ".properties") && name != canalServerFile && name != canalInstanceFile
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return !errors.Is(err, os.ErrNotExist)
}

// readMaxwell gives Maxwell's settings as if they were a YAML file.
func readMaxwell(path string, environ map[string]string, unused unused) (files []file, notices []string, err error) {
	folder := &canalFolder{program: maxwellProgram, path: filepath.Dir(path), environ: environ, unused: unused, given: map[string]bool{}, read: map[string]bool{}}
	keys, err := folder.keys(path, nil)
	if err != nil {
		return nil, nil, fmt.Errorf("read the configuration that -c names: %w", err)
	}
	k, own := maxwellKeys{keys}, defaultFile()
	k.overlayEnvironment()
	k.checkProducer()
	k.refuseChanges()
	k.refuse()
	k.kafka(&own.Kafka)
	k.process(&own)
	k.source(&own.Pipeline)
	k.messages(&own.Messages)
	k.placement(&own.Pipeline)
	k.noticeUnread()
	if k.err != nil {
		return nil, nil, k.err
	}
	return []file{own}, folder.notices, nil
}

// overlayEnvironment follows env_config_prefix.
func (k maxwellKeys) overlayEnvironment() {
	prefix := strings.ToLower(k.text("env_config_prefix"))
	for name, value := range k.environ {
		if key, has := strings.CutPrefix(strings.ToLower(name), prefix); has && prefix != "" {
			k.entries[key] = properties.Entry{Key: key, Where: "the variable " + name, Value: value, Meant: value, Literal: value}
		}
	}
}

// raw returns a value as it stands, since Maxwell expands no ${…} and knows no comment after a value.
func (k maxwellKeys) raw(key string) string {
	k.read[key] = true
	return k.entries[key].Value
}

// truth reads a value as Maxwell does, for which anything but "true" is false.
func (k maxwellKeys) truth(key string, unset bool) bool {
	text := strings.ToLower(k.raw(key))
	if _, given := k.entries[key]; !given {
		return unset
	}
	if text != "true" && text != "false" {
		k.notice("%s: %q counts as false, as in Maxwell", k.where(key), text)
	}
	return text == "true"
}

func (k maxwellKeys) checkProducer() {
	const servers = "kafka.bootstrap.servers"
	producer, hasBrokers := k.text("producer"), k.text(servers) != "" || k.overridden("BINRELAY_KAFKA_BROKERS")
	switch {
	case k.text("canal.serverMode")+k.text("canal.destinations")+k.text(masterKey) != "":
		k.err = fmt.Errorf("%s has Canal's keys; give -c the conf folder, in which the files are named %s and %s", k.file, canalServerFile, canalInstanceFile)
	case producer != "" && producer != "kafka":
		k.failf("producer", "is %q, but binrelay takes over only from the producer kafka; set that and %s once the consumers read from there", producer, servers)
	case !hasBrokers:
		k.failf(servers, "is missing; add it, and every other option that Maxwell is given on its command line")
	case producer == "":
		k.notice("%s does not set producer; kafka is assumed. Add to it every option that Maxwell is given on its command line", k.file)
	}
}

var illegalInPipelineName = regexp.MustCompile(`[^a-zA-Z0-9._-]`)

func (k maxwellKeys) process(own *file) {
	own.Name = illegalInPipelineName.ReplaceAllString(cmp.Or(k.raw("client_id"), "maxwell"), "_")
	if level := LogLevel(strings.ToLower(k.text("log_level"))); slices.Contains(level.Choices(), string(level)) {
		own.Log.Level = level
	}
	if port := k.number(k.firstSet("metrics_http_port", "http_port"), 0, 65535); port > 0 {
		own.HTTP.Listen = Address("127.0.0.1:" + strconv.Itoa(int(port)))
	}
}

// source reads the server whose binlog Maxwell reads, and where Maxwell keeps its position in it.
func (k maxwellKeys) source(p *Pipeline) {
	store := MaxwellStore{Database: cmp.Or(k.text("schema_database"), "maxwell"), Client: cmp.Or(k.raw("client_id"), "maxwell")}
	prefix, home := "", k.address("")
	if k.text("replication_host") != "" {
		prefix = "replication_"
	}
	address := k.address(prefix)
	if address != home {
		store.Server = home
	}
	p.MySQL.Address, p.MySQL.User, p.MySQL.Password = []Address{address}, cmp.Or(k.text(prefix+"user"), p.MySQL.User), Secret(k.raw(prefix+"password"))
	sslKey := k.firstSet("replication_ssl", "ssl")
	p.MySQL.TLS = k.mysqlTLS(sslKey, cmp.Or(k.text(sslKey), jdbcSSLMode(k.raw(prefix+"jdbc_options"))))
	p.MySQL.Start = Start{Maxwell: store}
	if !k.overridden("BINRELAY_MYSQL_START") {
		k.notice("the first start goes on from the position of client %q in %s.positions, or at the binlog's end if Maxwell has never run; stop Maxwell before it",
			store.Client, store.Database)
	}
	p.Tables = k.tables(store.Database)
}

func (k maxwellKeys) address(prefix string) (address Address) {
	port := strconv.Itoa(int(cmp.Or(k.number(prefix+"port", 1, 65535), 3306)))
	k.parse(prefix+"host", net.JoinHostPort(strings.Trim(cmp.Or(k.text(prefix+"host"), "localhost"), "[]"), port), &address)
	return address
}

// jdbcSSLMode finds the TLS that the options of Maxwell's sessions ask for. Their other options do not concern the binlog.
func jdbcSSLMode(text string) string {
	options, _ := url.ParseQuery(strings.ToLower(strings.TrimSpace(text))) // it keeps all that it can read
	switch mode := options.Get("sslmode"); {
	case mode != "" && mode != "preferred":
		return mode
	case options.Get("usessl") != "true" && options.Get("requiressl") != "true":
		return ""
	case options.Get("verifyservercertificate") == "true":
		return "VERIFY_CA"
	}
	return "REQUIRED"
}
