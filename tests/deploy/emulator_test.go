package deploy_test

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-lambda-go/events"

	"binrelay/tests/assert"
	"binrelay/tests/rig"
	"binrelay/tests/rig/install"
	"binrelay/tests/rig/process"
)

const (
	emulatorPackage = "github.com/aws/aws-lambda-runtime-interface-emulator/cmd/aws-lambda-rie@v0.0.0-20261030222936-bef5c4ba774d"
	// lambdaPayload is Lambda's limit on an event, and on its answer.
	lambdaPayload = 6 << 20
	patience      = 90 * time.Second
)

// emulator is AWS's runtime interface emulator, on loopback, around one zip.
type emulator struct {
	*process.Process
	t       *testing.T
	address string
	// busy is a reserved concurrency of 1.
	busy sync.Mutex
}

func startEmulator(t *testing.T, zip string, env []string) *emulator {
	t.Helper()
	tools, err := install.Cached("aws-lambda-rie", emulatorPackage, func(dir string) error {
		_, err := install.Program{Path: "env"}.Run(t.Context(), "GOBIN="+dir, "CGO_ENABLED=0", "go", "install", emulatorPackage)
		return err
	})
	assert.NoError(t, err)
	task := t.TempDir()
	_, err = install.Program{Path: "unzip"}.Run(t.Context(), zip, "-d", task)
	assert.NoError(t, err)
	e := &emulator{t: t, address: rig.FreeAddr(t)}
	cmd := exec.Command(filepath.Join(tools, "aws-lambda-rie"),
		"--runtime-interface-emulator-address", e.address, "--runtime-api-address", rig.FreeAddr(t), filepath.Join(task, "bootstrap"))
	// Nothing of the caller's environment, which may hold settings for AWS.
	cmd.Env = slices.Concat(env, []string{"PATH=" + os.Getenv("PATH")})
	e.Process, err = process.Start(cmd, filepath.Join(t.TempDir(), "log"))
	assert.NoError(t, err)
	t.Cleanup(e.stop)
	assert.NoError(t, e.Await(patience, func() error {
		connection, err := net.Dial("tcp", e.address)
		if err == nil {
			err = connection.Close()
		}
		return err
	}))
	return e
}

// stop uses SIGTERM, on which the emulator ends its function.
func (e *emulator) stop() {
	_, err := e.Stop(patience)
	if log := e.Log(); err != nil || e.t.Failed() || strings.Contains(log, "DATA RACE") {
		e.t.Errorf("%v; the emulator's log ends:\n%s", err, log[max(0, len(log)-4000):])
	}
}

func (e *emulator) invoke(event []byte) ([]byte, error) {
	response, err := http.Post("http://"+e.address+"/2015-03-31/functions/function/invocations", "application/json", bytes.NewReader(event))
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if len(event) > lambdaPayload || len(answer) > lambdaPayload {
		e.t.Errorf("an event of %d bytes with an answer of %d is too much for Lambda", len(event), len(answer))
	}
	return answer, err
}

// ServeHTTP does what a function URL does.
func (e *emulator) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	if !e.busy.TryLock() {
		w.WriteHeader(http.StatusTooManyRequests)
		return
	}
	defer e.busy.Unlock()
	response, err := e.invokeURL(request)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
		return
	}
	for name, value := range response.Headers {
		w.Header().Set(name, value)
	}
	w.WriteHeader(response.StatusCode)
	var body io.Reader = strings.NewReader(response.Body)
	if response.IsBase64Encoded {
		body = base64.NewDecoder(base64.StdEncoding, body)
	}
	_, _ = io.Copy(w, body)
}

func (e *emulator) invokeURL(request *http.Request) (response events.LambdaFunctionURLResponse, err error) {
	body, err := io.ReadAll(request.Body)
	if err != nil {
		return response, err
	}
	event := events.LambdaFunctionURLRequest{Version: "2.0", RawPath: request.URL.Path, Headers: map[string]string{}, Body: string(body)}
	event.RequestContext.HTTP.Method = request.Method
	for name := range request.Header {
		event.Headers[strings.ToLower(name)] = request.Header.Get(name)
	}
	if event.IsBase64Encoded = event.Headers["content-type"] != "application/json"; event.IsBase64Encoded {
		event.Body = base64.StdEncoding.EncodeToString(body)
	}
	payload, _ := json.Marshal(event)
	answer, err := e.invoke(payload)
	if err == nil && (json.Unmarshal(answer, &response) != nil || response.StatusCode == 0) {
		err = fmt.Errorf("the function failed: %s", answer)
	}
	return response, err
}
