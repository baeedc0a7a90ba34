package secured_test

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"binrelay/tests/assert"
	"binrelay/tests/rig"
)

const (
	region, awsTime       = "eu-west-1", "20060102T150405Z"
	roleSecret, roleToken = "secret-of-the-role", "token-of-the-role"
)

// The user may call the functions and assume the role. Only the role may connect to Kafka.
var (
	userKeys = aws.Credentials{AccessKeyID: "AKIDUSER", SecretAccessKey: rig.Password}
	roleKeys = aws.Credentials{AccessKeyID: "AKIDROLE", SecretAccessKey: roleSecret, SessionToken: roleToken}
)

// aws runs a dispatcher and its functions between imitations of MSK, STS and a function URL.
func (s servers) aws(t *testing.T) {
	d := s.newDispatcher(t)
	d.Env = []string{
		"AWS_ACCESS_KEY_ID=" + userKeys.AccessKeyID, "AWS_SECRET_ACCESS_KEY=" + userKeys.SecretAccessKey,
		"AWS_REGION=" + region, "AWS_ENDPOINT_URL=" + startSTS(t),
	}
	front := startMSK(t, s.kafka.Brokers[0])
	d.Configure(fmt.Sprintf("{kafka: {brokers: %q, sasl: {mechanism: AWS_MSK_IAM}}, functions: {token: %s}}", front.addr, rig.Password))
	refused(t, d.Call("dispatch"), 1, "Access denied", "kafka-cluster:Connect")

	d.Configure("kafka: {sasl: {aws_role: 'arn:aws:iam::123456789012:role/relay'}}")
	functions := d.Start("serve")
	handlers := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: functions.Addr})
	d.Configure(fmt.Sprintf("functions: {route_url: %[1]s/route, ddl_url: %[1]s/ddl}", startSigned(t, "lambda", handlers)))
	refused(t, d.Call("dispatch"), 1, "403", "functions.aws_iam: true")
	d.Configure("functions: {aws_iam: true, token: " + wrongPassword + "}")
	refused(t, d.Call("dispatch"), 1, "401", "functions.token")

	d.Configure("functions: {token: " + rig.Password + "}")
	front.busy.Store(3)
	d.delivers()
	wantNoSecret(t, functions.Log())

	profiles := filepath.Join(t.TempDir(), "config")
	assert.NoError(t, os.WriteFile(profiles, []byte("[profile own]\ncredential_process = echo "+roleSecret+"\n"), 0o600))
	d.Env = append(d.Env, "AWS_CONFIG_FILE="+profiles)
	d.Configure("kafka: {sasl: {aws_profile: own}}")
	doctor := d.Call("doctor")
	assert.Contains(t, doctor.Stdout, "credential_process failed")
	wantNoSecret(t, doctor.Stdout+doctor.Stderr)
}

func digest(body []byte) string {
	sum := sha256.Sum256(body)
	return hex.EncodeToString(sum[:])
}

var signedHeaders = regexp.MustCompile(`SignedHeaders=([^,]+)`)

// startSigned passes on the requests that the user has signed for the service.
func startSigned(t *testing.T, service string, next http.Handler) (url string) {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		given := request.Header.Get("Authorization")
		again, _ := http.NewRequest(request.Method, "http://"+request.Host+request.RequestURI, bytes.NewReader(body))
		if names := signedHeaders.FindStringSubmatch(given); names != nil {
			for name := range strings.SplitSeq(names[1], ";") {
				if name != "host" && name != "content-length" {
					again.Header.Set(name, request.Header.Get(name))
				}
			}
		}
		at, _ := time.Parse(awsTime, request.Header.Get("X-Amz-Date"))
		err := v4.NewSigner().SignHTTP(request.Context(), userKeys, again, digest(body), service, region, at)
		if err != nil || again.Header.Get("Authorization") != given {
			http.Error(w, fmt.Sprint("Forbidden: ", request.Header), http.StatusForbidden) // AWS quotes the headers too
			return
		}
		request.Body = io.NopCloser(bytes.NewReader(body))
		next.ServeHTTP(w, request)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func startSTS(t *testing.T) (url string) {
	t.Helper()
	return startSigned(t, "sts", http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if name := request.FormValue("RoleSessionName"); name != "binrelay" {
			t.Errorf("the session is named %q, and MSK refuses a name that changes", name)
		}
		fmt.Fprintf(w, `<AssumeRoleResponse><AssumeRoleResult><Credentials><AccessKeyId>%s</AccessKeyId><SecretAccessKey>%s</SecretAccessKey>
<SessionToken>%s</SessionToken><Expiration>%s</Expiration></Credentials></AssumeRoleResult></AssumeRoleResponse>`,
			roleKeys.AccessKeyID, roleSecret, roleToken, time.Now().Add(time.Hour).UTC().Format(time.RFC3339))
	}))
}

// msk stands before a broker, and lets in the clients that log in as the role.
type msk struct {
	addr, broker string
	// busy is the number of logins still to be refused as MSK does under load.
	busy atomic.Int32
}

func startMSK(t *testing.T, broker string) *msk {
	t.Helper()
	m := &msk{addr: rig.FreeAddr(t), broker: broker}
	listener, err := net.Listen("tcp", m.addr)
	assert.NoError(t, err)
	t.Cleanup(func() { listener.Close() })
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go m.serve(client)
		}
	}()
	return m
}

func (m *msk) serve(client net.Conn) {
	defer client.Close()
	broker, err := net.Dial("tcp", m.broker)
	if err != nil {
		return
	}
	defer broker.Close()
	admitted := false
	for request := readFrame(client); request != nil; request = readFrame(client) {
		key, version := kmsg.Key(binary.BigEndian.Uint16(request)), int16(binary.BigEndian.Uint16(request[2:]))
		reply := bytes.Clone(request[4:8]) // the correlation id
		switch {
		case key == kmsg.SASLHandshake:
			response := kmsg.SASLHandshakeResponse{Version: version}
			if !bytes.HasSuffix(request, []byte("AWS_MSK_IAM")) {
				response.ErrorCode = kerr.UnsupportedSaslMechanism.Code
			}
			reply = response.AppendTo(reply)
		case key == kmsg.SASLAuthenticate:
			response := kmsg.SASLAuthenticateResponse{Version: version, SASLAuthBytes: []byte(`{"version":"2020_10_22"}`)}
			refusal := m.refusal(request[max(0, bytes.Index(request, []byte(`{"`))):])
			if admitted = refusal == ""; !admitted {
				response.ErrorCode, response.ErrorMessage = kerr.SaslAuthenticationFailed.Code, &refusal
			}
			reply = response.AppendTo(append(reply, 0)) // no tagged fields
		case admitted || key == kmsg.ApiVersions:
			writeFrame(broker, request)
			if reply = bytes.ReplaceAll(readFrame(broker), onTheWire(m.broker), onTheWire(m.addr)); len(reply) == 0 {
				return
			}
		default:
			return
		}
		writeFrame(client, reply)
	}
}

// refusal checks franz-go's signature with the signer of AWS's SDK.
func (m *msk) refusal(payload []byte) string {
	if m.busy.Add(-1) >= 0 {
		return "Too many connects"
	}
	var fields map[string]string
	_ = json.NewDecoder(bytes.NewReader(payload)).Decode(&fields)
	at, _ := time.Parse(awsTime, fields["x-amz-date"])
	request, _ := http.NewRequest(http.MethodGet, "kafka://127.0.0.1/?Action=kafka-cluster:Connect&X-Amz-Expires=900", nil)
	signed, _, err := v4.NewSigner().PresignHTTP(context.Background(), roleKeys, request, digest(nil), "kafka-cluster", region, at)
	if err != nil || fields["x-amz-security-token"] != roleToken || !strings.Contains(signed+"&", "X-Amz-Signature="+fields["x-amz-signature"]+"&") {
		return "Access denied"
	}
	return ""
}

func onTheWire(addr string) []byte {
	parsed := netip.MustParseAddrPort(addr)
	return binary.BigEndian.AppendUint32([]byte(parsed.Addr().String()), uint32(parsed.Port()))
}

// readFrame returns nil once the connection has ended.
func readFrame(from io.Reader) []byte {
	var size uint32
	if binary.Read(from, binary.BigEndian, &size) != nil {
		return nil
	}
	frame := make([]byte, size)
	if _, err := io.ReadFull(from, frame); err != nil {
		return nil
	}
	return frame
}

func writeFrame(to io.Writer, frame []byte) {
	_, _ = to.Write(append(binary.BigEndian.AppendUint32(nil, uint32(len(frame))), frame...)) // the next read fails too
}
