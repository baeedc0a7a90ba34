package deploy_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"binrelay/infra/host"
	"binrelay/shared/config"
	"binrelay/tests/assert"
	"binrelay/tests/rig"
)

// someValues are good, and no program is run with them.
const someValues = `
image: {repository: registry.example.com/binrelay, tag: dev}
defaults:
  config: {mysql: {address: "127.0.0.1:3306"}, kafka: {brokers: ["127.0.0.1:9092"]}, redis: {url: "redis://127.0.0.1"}}
pipelines: [{name: shop}]`

// install also upgrades. Later values override earlier ones.
func (a *apiServer) install(t *testing.T, namespace string, values ...string) error {
	t.Helper()
	args := []string{"upgrade", "--install", "cdc", inInfra("helm"), "--namespace", namespace}
	for _, text := range values {
		args = append(args, "--values", writeFile(t, text))
	}
	_, err := a.helm(t, args...)
	return err
}

func (a *apiServer) testBadValues(t *testing.T) {
	namespace := a.namespace(t, "refused")
	for values, cause := range map[string]string{
		`image: {tag: ""}`:                       "set image.repository and image.tag",
		`pipelines: []`:                          "pipelines is empty",
		`pipelines: [{name: a, replicas: 3}]`:    "'replicas' not allowed",
		`defaults: {relay: {replicas: -1}}`:      "/defaults/relay/replicas",
		`pipelines: [{name: a_1}, {name: A.1}]`:  "pipelines a_1 and A.1 would both have objects named cdc-a-1",
		`pipelines: [{name: shop_}]`:             "cdc-shop- cannot name its objects",
		`defaults: {audit: {schedule: nightly}}`: `audit.schedule "nightly" must be five cron fields`,

		"pipelines: [{name: " + strings.Repeat("x", 43) + "}]":             "at most 45 characters together",
		`defaults: {config: {mysql: {password: hunter2}}}`:                 "pipeline shop: config.mysql.password would put a secret into a ConfigMap",
		`defaults: {config: {redis: {url: "redis://:hunter2@127.0.0.1"}}}`: "config.redis.url would put a secret",
		`defaults: {config: {mysql: {address: ""}, name: x}}`:              "config.name is the chart's to set; remove it. Also, config.mysql.address is missing",
		`defaults: {config: {audit: {schedule: "@daily"}}}`:                "would audit beside the CronJob",
		`defaults: {config: {transforms: [{tables: a, drop: [x, y]}]}}`:    "put it in quotes",
		`defaults: {secrets: {mysql.password: {name: mysql}}}`:             "missing property 'key'",
		`defaults: {functions: {enabled: true}}`:                           "its functions need a token",
	} {
		refusal := fmt.Sprint(a.install(t, namespace, someValues, values))
		if !strings.Contains(refusal, cause) || strings.Contains(refusal, "hunter2") {
			t.Errorf("%s gave %q, want %q and no secret", values, refusal, cause)
		}
	}
	assert.Equal(t, len(a.read(t, namespace, "").configMaps), 0)
}

// testSecrets compares the chart's idea of what each function uses with the binary's.
func (a *apiServer) testSecrets(t *testing.T) {
	settings := []string{
		"apply.password", "functions.token", "hashing.key", "kafka.sasl.password", "mysql.password",
		"redis.url", "registry.password", "registry.token", "rocketmq.secret_key",
	}
	var references []string
	for _, setting := range settings {
		references = append(references, fmt.Sprintf("%s: {name: all, key: %[1]s}", setting))
	}
	values := "defaults: {functions: {enabled: true}, files: {kafka: kafka-tls, mysql: mysql-ca}, secrets: {" + strings.Join(references, ", ") + "}}"
	namespace := a.namespace(t, "secrets")
	assert.NoError(t, a.install(t, namespace, someValues, values))
	c := a.read(t, namespace, "")
	a.wantPodsAdmitted(t, namespace, c)
	for part, unused := range map[string][]string{"relay": nil, "route": host.Unused([]host.Function{host.Route}), "ddl": host.Unused([]host.Function{host.DDL})} {
		pod := c.deployments["cdc-shop-"+part].Spec.Template.Spec
		var given []string
		for _, variable := range pod.Containers[0].Env {
			given = append(given, variable.ValueFrom.SecretKeyRef.Key)
		}
		assert.Lines(t, given, slices.DeleteFunc(slices.Clone(settings), func(setting string) bool {
			return slices.Contains(unused, setting) || slices.Contains(unused, strings.Split(setting, ".")[0])
		})...)
		mounts := fmt.Sprint(pod.Containers[0].VolumeMounts)
		assert.Contains(t, mounts, "/etc/secrets/kafka")
		assert.Equal(t, strings.Contains(mounts, "/etc/secrets/mysql"), part == "relay")
	}
}

// testTwoShards runs what the server has stored. One shard has functions, and their CronJobs grow the topic that they share.
func (a *apiServer) testTwoShards(t *testing.T) {
	s, namespace := newStack(t), a.namespace(t, "shards")
	s.asRendered = true
	values := fmt.Sprintf(`
defaults:
  config:
    mysql: {address: %q, user: binrelay}
    kafka: {brokers: [%q]}
    redis: {url: %q}
    tables: {include: ['shop\..*']}
    topics: {prefix: %q, partitions: 2, settings: {retention.bytes: 10737418240}}
    audit: {apply: [undersized]}
  secrets: {mysql.password: {name: binrelay, key: mysql-password}, functions.token: {name: binrelay, key: functions-token}}
pipelines: [{name: %[5]s-a, functions: {enabled: true}}, {name: %[5]s-b}]`, s.mysql.Addr, s.kafka.Brokers[0], s.redis.URL, s.prefix, s.name)
	programs := func(shard string) []program { return a.read(t, namespace, s.name+"-"+shard).programs() }
	assert.NoError(t, a.install(t, namespace, someValues, values))
	s.run(programs("a"))
	s.start(only(t, programs("b"), "run"))
	s.wantAuditSucceedsWithFindings(programs("a"))

	assert.NoError(t, a.install(t, namespace, someValues, values, "defaults: {config: {topics: {partitions: 4}}}"))
	audit := func(shard string) string {
		command, _ := s.command(only(t, programs(shard), "audit"))
		result := command.Call(t)
		assert.Equal(t, result.Code, 0)
		return result.Stdout
	}
	assert.Contains(t, audit("a"), "pipeline "+s.name+"-b, whose own audit has not agreed to 4 partitions")
	rig.WaitFor(t, "the switch", func() bool { return strings.Contains(audit("b"), "switch") })
	assert.Equal(t, strings.Contains(audit("a"), "undersized"), false)
	assert.Equal(t, s.kafka.Topics(t, s.prefix)[s.prefix+"shop.orders"], 4)
}

// testLargeFleet begins with the manual's values.
func (a *apiServer) testLargeFleet(t *testing.T) {
	const size = 200
	namespace := a.namespace(t, "large")
	// These stand in for the Prometheus Operator's definitions, and take any fields.
	for _, kind := range []string{"PodMonitor", "PrometheusRule"} {
		plural := strings.ToLower(kind) + "s"
		a.apply(t, "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/"+plural+".monitoring.coreos.com", fmt.Sprintf(`
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[2]s.monitoring.coreos.com}
spec:
  group: monitoring.coreos.com
  scope: Namespaced
  names: {kind: %[1]s, plural: %[2]s}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]`, kind, plural))
		rig.WaitFor(t, "the kind "+kind, func() bool {
			_, err := a.request(t, http.MethodGet, collection("monitoring.coreos.com/v1 "+kind, namespace), nil)
			return err == nil
		})
	}
	manual := regexp.MustCompile("(?s)```yaml\n(image:.*?)```").FindStringSubmatch(read(t, "../docs/fleet.md"))[1]
	shards := make([]string, size)
	for i := range shards {
		shards[i] = fmt.Sprintf(`{name: shard_%d, config: {mysql: {address: "127.0.0.1:%d"}}}`, i, 3306+i)
	}
	shards[0] = strings.Replace(shards[0], "config:", "functions: {enabled: true}, secrets: {functions.token: {name: binrelay, key: functions-token}}, config:", 1)
	assert.NoError(t, a.install(t, namespace, manual, "monitoring: {dashboard: true}", "pipelines: ["+strings.Join(shards, ",")+"]"))

	c := a.read(t, namespace, "")
	assert.Equal(t, []int{len(c.deployments), len(c.budgets), len(c.cronJobs), len(c.services)}, []int{size + 2, size, size, 2})
	assert.Equal(t, c.configMaps["cdc-dashboard"].Data["binrelay.json"], read(t, "monitoring/dashboard.json"))
	minutes := map[string]bool{}
	for i := range size {
		id := fmt.Sprintf("cdc-shard-%d-", i)
		minutes[c.cronJobs[id+"audit"].Spec.Schedule] = true
		settings, err := config.Load(writeFile(t, c.configMaps[id+"config"].Data["binrelay.yaml"]), nil)
		assert.NoError(t, err)
		assert.Equal(t, fmt.Sprint(settings.Pipelines[0].Name, settings.Pipelines[0].MySQL.Address), fmt.Sprintf("shard_%d[127.0.0.1:%d]", i, 3306+i))
		assert.Equal(t, c.budgets[id+"relay"].Spec.Selector.MatchLabels, c.deployments[id+"relay"].Spec.Template.Labels)
	}
	if len(minutes) < 45 {
		t.Errorf("the audits start in only %d minutes of the hour", len(minutes))
	}
	a.wantAlerts(t, namespace)
}

func (a *apiServer) wantAlerts(t *testing.T, namespace string) {
	type rules struct {
		Groups []struct {
			Rules []struct{ Alert, Expr string }
		}
	}
	var stored struct{ Spec rules }
	answer, err := a.request(t, http.MethodGet, collection("monitoring.coreos.com/v1 PrometheusRule", namespace)+"/cdc", nil)
	assert.NoError(t, err)
	assert.NoError(t, json.Unmarshal(answer, &stored))
	var source rules
	assert.NoError(t, yaml.Unmarshal([]byte(read(t, "monitoring/alerts.yaml")), &source))
	assert.Equal(t, stored.Spec.Groups[0].Rules, source.Groups[0].Rules)
	answer, err = a.request(t, http.MethodGet, collection("monitoring.coreos.com/v1 PodMonitor", namespace)+"/cdc", nil)
	assert.NoError(t, err)
	assert.Contains(t, string(answer), `"replacement":"binrelay","targetLabel":"job"`)
}
