package deploy_test

import (
	"fmt"
	"maps"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"binrelay/tests/assert"
	"binrelay/tests/rig"
	"binrelay/tests/rig/install"
)

// template has the parts of SAM's schema that we use. Any other key fails the test.
type template struct {
	Version     string `yaml:"AWSTemplateFormatVersion"`
	Transform   string `yaml:"Transform"`
	Description string `yaml:"Description"`
	Parameters  map[string]struct {
		Type        string   `yaml:"Type"`
		Description string   `yaml:"Description"`
		NoEcho      bool     `yaml:"NoEcho"`
		MinLength   int      `yaml:"MinLength"`
		Allowed     []string `yaml:"AllowedValues"`
		Default     string   `yaml:"Default"`
	} `yaml:"Parameters"`
	Conditions map[string]struct {
		Equals []value `yaml:"Fn::Equals"`
	} `yaml:"Conditions"`
	Globals struct {
		Function function `yaml:"Function"`
	} `yaml:"Globals"`
	Resources map[string]struct {
		Type       string `yaml:"Type"`
		Condition  string `yaml:"Condition"`
		Properties struct {
			function   `yaml:",inline"`
			permission `yaml:",inline"`
		} `yaml:"Properties"`
	} `yaml:"Resources"`
	Outputs map[string]struct {
		Description string `yaml:"Description"`
		Value       struct {
			Sub string `yaml:"Fn::Sub"`
		} `yaml:"Value"`
	} `yaml:"Outputs"`
}

type function struct {
	CodeURI       string   `yaml:"CodeUri"`
	Runtime       string   `yaml:"Runtime"`
	Handler       string   `yaml:"Handler"`
	Architectures []string `yaml:"Architectures"`
	MemorySize    int      `yaml:"MemorySize"`
	Timeout       int      `yaml:"Timeout"`
	Reserved      int      `yaml:"ReservedConcurrentExecutions"`
	Alias         string   `yaml:"AutoPublishAlias"`
	AliasAll      bool     `yaml:"AutoPublishAliasAllProperties"`
	Provisioned   struct {
		Instances int `yaml:"ProvisionedConcurrentExecutions"`
	} `yaml:"ProvisionedConcurrencyConfig"`
	URL struct {
		AuthType value `yaml:"AuthType"`
	} `yaml:"FunctionUrlConfig"`
	VPC struct {
		Subnets value `yaml:"SubnetIds"`
		Groups  value `yaml:"SecurityGroupIds"`
	} `yaml:"VpcConfig"`
	Environment struct {
		Variables map[string]value `yaml:"Variables"`
	} `yaml:"Environment"`
	Events map[string]struct {
		Type       string `yaml:"Type"`
		Properties struct {
			Schedule string `yaml:"Schedule"`
		} `yaml:"Properties"`
	} `yaml:"Events"`
}

type permission struct {
	Function  value  `yaml:"FunctionName"`
	Action    string `yaml:"Action"`
	Principal string `yaml:"Principal"`
	AuthType  string `yaml:"FunctionUrlAuthType"`
	ViaURL    bool   `yaml:"InvokedViaFunctionUrl"`
}

// wantPublicOnlyByChoice checks that older stacks stay public, and that AWS_IAM leaves no public permission.
func (sam template) wantPublicOnlyByChoice(t *testing.T) {
	t.Helper()
	assert.Equal(t, sam.Parameters["URLAuth"].Default, "NONE")
	assert.Equal(t, slices.Equal(sam.Conditions["Public"].Equals, []value{{Ref: "URLAuth"}, {text: "NONE"}}), true)
	public := 0
	for name, resource := range sam.Resources {
		if resource.Properties.Principal == "*" {
			public++
			assert.Equal(t, name+" "+resource.Condition, name+" Public")
		}
	}
	assert.Equal(t, public, 4)
}

// value is a text, or a reference to a parameter.
type value struct {
	Ref  string `yaml:"Ref"`
	text string
}

func (v *value) UnmarshalText(text []byte) error {
	v.text = string(text)
	return nil
}

func runMake(t *testing.T, args ...string) string {
	t.Helper()
	// ZIPOPT: compressing the binary three times would be most of the test.
	output, err := install.Program{Path: "env"}.Run(t.Context(), append([]string{"ZIPOPT=-0", "make", "-C", inInfra("..")}, args...)...)
	assert.NoError(t, err)
	return output
}

// deploy builds a resource's zip with the Makefile, and runs it as the template says.
func (sam template) deploy(s *stack, resource, configFile string) *emulator {
	parameters := map[string]string{
		"Name": s.name, "KafkaBrokers": s.kafka.Brokers[0], "Token": secret,
		"MySQLAddress": s.mysql.Addr, "MySQLUser": "binrelay", "MySQLPassword": secret, "RedisURL": s.redis.URL,
	}
	own := sam.Resources[resource].Properties
	variables := maps.Clone(sam.Globals.Function.Environment.Variables)
	maps.Copy(variables, own.Environment.Variables)
	var env []string
	for name, v := range variables {
		if _, declared := sam.Parameters[v.Ref]; v.Ref != "" && (!declared || parameters[v.Ref] == "") {
			s.t.Fatalf("%s refers to the unknown parameter %s", name, v.Ref)
		}
		env = append(env, name+"="+v.text+parameters[v.Ref])
	}
	dist := s.t.TempDir()
	zip := strings.Replace(own.CodeURI, "../../dist", dist, 1)
	runMake(s.t, zip, "DIST="+dist, "LAMBDA_BINARY="+rig.Binary(s.t), "LAMBDA_CONFIG="+configFile)
	return startEmulator(s.t, zip, env)
}

// url deploys a function, and returns what its output gives.
func (sam template) url(s *stack, resource, configFile string) string {
	functionURL := httptest.NewServer(sam.deploy(s, resource, configFile))
	s.t.Cleanup(functionURL.Close)
	url := strings.Replace(sam.Outputs[resource+"URL"].Value.Sub, "${"+resource+"Url.FunctionUrl}", functionURL.URL+"/", 1)
	if !strings.HasPrefix(url, functionURL.URL) || sam.Resources[resource].Properties.URL.AuthType.Ref != "URLAuth" {
		s.t.Fatalf("%s has no function URL that a relay can call: %q", resource, url)
	}
	return url
}

func TestLambda(t *testing.T) {
	t.Parallel()
	var sam template
	decoder := yaml.NewDecoder(strings.NewReader(read(t, "aws/template.yaml")))
	decoder.KnownFields(true)
	assert.NoError(t, decoder.Decode(&sam))
	if route := sam.Resources["Route"].Properties; sam.Globals.Function.Runtime != "provided.al2023" || route.Reserved != 1 || route.Provisioned.Instances != 1 {
		t.Errorf("route is not one warm instance on provided.al2023: %+v", route)
	}
	sam.wantPublicOnlyByChoice(t)
	s, address := newStack(t), rig.FreeAddr(t)
	session := s.mysql.Session(t)
	session.Exec("CREATE DATABASE " + s.name)
	session.Exec("CREATE TABLE " + s.name + ".t (id int PRIMARY KEY, v longtext)")
	configFile := filepath.Join(t.TempDir(), "binrelay.yaml")
	assert.NoError(t, os.WriteFile(configFile, fmt.Appendf(nil, `{tables: {include: ['shop\..*', '%s\.t']}, topics: {prefix: %s, partitions: 1}}`, s.name, s.prefix), 0o600))
	relay := rig.Command{Args: []string{"run", "-c", configFile}, Env: slices.Concat(s.onLoopback(), []string{
		"BINRELAY_MYSQL_USER=binrelay", "BINRELAY_MYSQL_PASSWORD=" + secret, "BINRELAY_HTTP_LISTEN=" + address, "BINRELAY_FUNCTIONS_TOKEN=" + secret,
		"BINRELAY_FUNCTIONS_ROUTE_URL=" + sam.url(s, "Route", configFile), "BINRELAY_FUNCTIONS_DDL_URL=" + sam.url(s, "DDL", configFile),
	})}
	if result := relay.Call(t); result.Code != 1 || !strings.Contains(result.Stderr, "takes only 4000000") {
		t.Errorf("with the default functions.max_body the relay exits with %d:\n%s", result.Code, result.Stderr)
	}
	relay.Env = append(relay.Env, "BINRELAY_FUNCTIONS_MAX_BODY=4MB")
	assert.NoError(t, relay.Launch(t, address).AwaitReady())

	// Together they exceed a body, and the second nearly fills one alone.
	session.Exec("INSERT INTO " + s.name + ".t VALUES (1, REPEAT('a', 1000000)), (2, REPEAT('b', 3999000))")
	s.wantRowRelayed()
	if records := s.kafka.Read(t, s.prefix+s.name+".t"); len(records) != 2 || !strings.Contains(string(records[1].Value), strings.Repeat("b", 3999000)) {
		t.Errorf("%d messages, want the two rows whole", len(records))
	}

	topic, audit := s.strayTopic(), sam.deploy(s, "Audit", configFile)
	for run := 1; run <= 2; run++ { // the second finds the instance warm
		answer, err := audit.invoke([]byte(`{"source": "aws.events", "detail-type": "Scheduled Event"}`))
		if err != nil || string(answer) != "null" || strings.Count(audit.Log(), `"topic":"`+topic) != run {
			t.Errorf("audit %d: %v, %s", run, err, answer)
		}
	}
	if schedule := sam.Resources["Audit"].Properties.Events["Hourly"]; schedule.Type != "Schedule" {
		t.Errorf("the audit is not scheduled: %+v", schedule)
	}
}
