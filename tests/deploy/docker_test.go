package deploy_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/compose-spec/compose-go/v2/loader"
	"github.com/compose-spec/compose-go/v2/types"

	"binrelay/tests/assert"
	"binrelay/tests/rig"
)

// stage holds a stage's arguments by instruction.
type stage map[string][]string

func dockerfile(t *testing.T) (build, image stage) {
	t.Helper()
	var stages []stage
	for line := range strings.Lines(read(t, "docker/Dockerfile")) {
		switch instruction, argument, _ := strings.Cut(strings.TrimSpace(line), " "); instruction {
		case "", "#":
		case "FROM":
			stages = append(stages, stage{instruction: {argument}})
		case "ARG", "CMD", "COPY", "ENTRYPOINT", "ENV", "EXPOSE", "RUN", "USER", "WORKDIR":
			last := stages[len(stages)-1]
			last[instruction] = append(last[instruction], argument)
		default:
			t.Fatalf("unknown instruction in %q", line)
		}
	}
	return stages[0], stages[len(stages)-1]
}

func imageEnv(t *testing.T) []string {
	t.Helper()
	_, image := dockerfile(t)
	return image["ENV"]
}

func TestDockerfile(t *testing.T) {
	t.Parallel()
	build, image := dockerfile(t)
	_, release, _ := strings.Cut(strings.Fields(build["FROM"][0])[0], ":")
	if !strings.Contains(read(t, "../go.mod"), "\ngo "+release+".") {
		t.Errorf("the image builds with Go %s, which is not go.mod's", release)
	}
	_, target, _ := strings.Cut(build["RUN"][0], " make ")
	recipe := runMake(t, append(strings.Fields(target), "--dry-run")...)
	if !strings.Contains(recipe, "CGO_ENABLED=0") || !strings.Contains(recipe, "-o bin/binrelay ") {
		t.Errorf("the image needs a static bin/binrelay, but builds with %s", recipe)
	}
	var entrypoint, args []string
	assert.NoError(t, json.Unmarshal([]byte(image["ENTRYPOINT"][0]), &entrypoint))
	assert.NoError(t, json.Unmarshal([]byte(image["CMD"][0]), &args))
	if want := "--from=build " + build["WORKDIR"][0] + "/bin/binrelay " + entrypoint[0]; image["COPY"][0] != want {
		t.Errorf("COPY %s, want %s", image["COPY"][0], want)
	}
	// Kubernetes can check runAsNonRoot only against a number.
	if user := image["USER"][0]; user[0] < '1' || user[0] > '9' {
		t.Errorf("the image runs as %s", user)
	}
	s, address := newStack(t), rig.FreeAddr(t)
	env := slices.Concat(image["ENV"], s.onLoopback(), []string{
		"BINRELAY_MYSQL_USER=binrelay", "BINRELAY_MYSQL_PASSWORD=" + secret, "BINRELAY_HTTP_LISTEN=" + address,
	})
	assert.NoError(t, rig.Command{Args: args, Env: env}.Launch(t, address).AwaitReady())
	s.wantRowRelayed()
}

func TestCompose(t *testing.T) {
	t.Parallel()
	dir, err := filepath.Abs(inInfra("docker"))
	assert.NoError(t, err)
	project, err := loader.LoadWithContext(t.Context(), types.ConfigDetails{
		WorkingDir: dir, ConfigFiles: types.ToConfigFiles([]string{filepath.Join(dir, "compose.yaml")}),
		Environment: types.Mapping{"MYSQL_PASSWORD": secret, "FUNCTIONS_TOKEN": secret},
	})
	assert.NoError(t, err)
	var programs []program
	for _, service := range project.Services {
		if p := composeProgram(t, service); service.Build != nil {
			programs = append(programs, p)
		}
	}
	if route, relay := project.Services["route"], project.Services["relay"]; route.GetScale() != 1 || relay.GetScale() != 2 {
		t.Errorf("%d instances of route, and %d relays", route.GetScale(), relay.GetScale())
	}
	s := newStack(t)
	_, settings := s.command(only(t, programs, "run"))
	if broker := settings.Pipelines[0].Kafka.Brokers[0]; !strings.Contains(*project.Services["kafka"].Environment["KAFKA_ADVERTISED_LISTENERS"], "//"+string(broker)) {
		t.Errorf("Kafka does not advertise %s", broker)
	}
	s.run(programs)
}

func composeProgram(t *testing.T, service types.ServiceConfig) program {
	t.Helper()
	_, image := dockerfile(t)
	port := image["EXPOSE"][0]
	p := program{args: service.Command, env: image["ENV"], files: map[string]string{}, port: port, addresses: []string{service.Name + ":" + port}}
	if service.Build != nil {
		_, err := os.Stat(filepath.Join(service.Build.Context, service.Build.Dockerfile))
		assert.NoError(t, err)
	}
	for name, value := range service.Environment {
		p.env = append(p.env, name+"="+*value)
	}
	for _, volume := range service.Volumes {
		if volume.Type == types.VolumeTypeBind {
			text, err := os.ReadFile(volume.Source)
			assert.NoError(t, err)
			p.files[volume.Target] = string(text)
		}
	}
	return p
}
