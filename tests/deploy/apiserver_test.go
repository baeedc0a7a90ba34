package deploy_test

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	core "k8s.io/api/core/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"binrelay/tests/assert"
	"binrelay/tests/rig"
	"binrelay/tests/rig/install"
	"binrelay/tests/rig/process"
)

// apiServer is a kube-apiserver with its etcd, on loopback. It validates, admits and stores objects, but runs no pods.
type apiServer struct {
	url        string
	client     *http.Client
	kubeconfig string
}

func launch(t *testing.T, find func(context.Context) (install.Program, error), args ...string) *process.Process {
	t.Helper()
	program, err := find(t.Context())
	assert.NoError(t, err)
	started, err := process.Start(program.Command(t.Context(), args...), filepath.Join(t.TempDir(), "log"))
	assert.NoError(t, err)
	t.Cleanup(started.Kill)
	return started
}

func writeFile(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	assert.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func startAPIServer(t *testing.T) *apiServer {
	t.Helper()
	etcd, peer, address := "http://"+rig.FreeAddr(t), "http://"+rig.FreeAddr(t), rig.FreeAddr(t)
	launch(t, install.Etcd, "--data-dir", t.TempDir(), "--unsafe-no-fsync", "--listen-client-urls", etcd, "--advertise-client-urls", etcd,
		"--listen-peer-urls", peer, "--initial-advertise-peer-urls", peer, "--initial-cluster", "default="+peer)
	authority := rig.NewAuthority(t)
	identity := authority.Issue(t, "kubernetes")
	host, port, _ := net.SplitHostPort(address)
	server := launch(t, install.KubeAPIServer, "--etcd-servers", etcd, "--bind-address", host, "--secure-port", port,
		"--advertise-address", host, "--endpoint-reconciler-type=none", "--service-cluster-ip-range=10.0.0.0/16",
		"--tls-cert-file", identity.CertFile, "--tls-private-key-file", identity.KeyFile, "--token-auth-file", writeFile(t, secret+",test,1,system:masters"),
		"--service-account-key-file", identity.CertFile, "--service-account-signing-key-file", identity.KeyFile, "--service-account-issuer=test")

	trusted := x509.NewCertPool()
	certificate, err := os.ReadFile(authority.CertFile)
	assert.NoError(t, err)
	trusted.AppendCertsFromPEM(certificate)
	a := &apiServer{url: "https://" + address, client: &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: trusted}}}}
	a.kubeconfig = writeFile(t, fmt.Sprintf(`
clusters: [{name: test, cluster: {server: %q, certificate-authority: %q}}]
users: [{name: test, user: {token: %q}}]
contexts: [{name: test, context: {cluster: test, user: test}}]
current-context: test`, a.url, authority.CertFile, secret))
	assert.NoError(t, server.Await(5*time.Minute, func() error {
		_, err := a.request(t, http.MethodGet, "/readyz", nil)
		return err
	}))
	return a
}

// request counts a warning as an error. A PATCH is a server-side apply.
func (a *apiServer) request(t *testing.T, method, path string, body []byte) ([]byte, error) {
	request, err := http.NewRequestWithContext(t.Context(), method, a.url+path, bytes.NewReader(body))
	assert.NoError(t, err)
	request.Header.Set("Authorization", "Bearer "+secret)
	if method == http.MethodPatch {
		request.Header.Set("Content-Type", "application/apply-patch+yaml")
	}
	response, err := a.client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if warning := response.Header.Get("Warning"); response.StatusCode >= http.StatusMultipleChoices || warning != "" {
		err = fmt.Errorf("%s %s: %s %s: %s", method, path, response.Status, warning, answer)
	}
	return answer, err
}

// collection is the path of a kind, such as "apps/v1 Deployment", in a namespace.
func collection(kind, namespace string) string {
	version, name, _ := strings.Cut(kind, " ")
	root := "/apis/"
	if version == "v1" {
		root = "/api/"
	}
	return root + version + "/namespaces/" + namespace + "/" + strings.ToLower(name) + "s"
}

func (a *apiServer) apply(t *testing.T, path, manifest string) {
	t.Helper()
	_, err := a.request(t, http.MethodPatch, path+"?fieldManager=test&fieldValidation=Strict", []byte(manifest))
	assert.NoError(t, err)
}

// namespace makes one that admits only pods of the strictest security standard.
func (a *apiServer) namespace(t *testing.T, name string) string {
	t.Helper()
	a.apply(t, "/api/v1/namespaces/"+name, `{apiVersion: v1, kind: Namespace, metadata: {name: `+name+`, labels: {pod-security.kubernetes.io/enforce: restricted}}}`)
	a.apply(t, collection("v1 ServiceAccount", name)+"/default", `{apiVersion: v1, kind: ServiceAccount, metadata: {name: default}}`) // a controller would make it
	return name
}

// admit tries the pod that a controller would make from a template.
func (a *apiServer) admit(t *testing.T, namespace string, template core.PodTemplateSpec) error {
	template.Name = "trial"
	pod, err := json.Marshal(core.Pod{TypeMeta: meta.TypeMeta{APIVersion: "v1", Kind: "Pod"}, ObjectMeta: template.ObjectMeta, Spec: template.Spec})
	assert.NoError(t, err)
	_, err = a.request(t, http.MethodPost, collection("v1 Pod", namespace)+"?dryRun=All", pod)
	return err
}

// read returns the namespace's objects as the server has stored them, of one pipeline if that is named.
func (a *apiServer) read(t *testing.T, namespace, pipeline string) *cluster {
	t.Helper()
	c, selector := &cluster{t: t}, ""
	if pipeline != "" {
		selector = "?labelSelector=binrelay/pipeline=" + pipeline
	}
	for _, kind := range []string{"v1 ConfigMap", "v1 Service", "apps/v1 Deployment", "policy/v1 PodDisruptionBudget", "batch/v1 CronJob"} {
		answer, err := a.request(t, http.MethodGet, collection(kind, namespace)+selector, nil)
		assert.NoError(t, err)
		var list struct{ Items []json.RawMessage }
		assert.NoError(t, json.Unmarshal(answer, &list))
		for _, item := range list.Items {
			var object meta.PartialObjectMetadata
			assert.NoError(t, json.Unmarshal(item, &object))
			c.add(kind, object.Name, item)
		}
	}
	return c
}

func (a *apiServer) wantPodsAdmitted(t *testing.T, namespace string, c *cluster) {
	t.Helper()
	for _, deployment := range c.deployments {
		assert.NoError(t, a.admit(t, namespace, deployment.Spec.Template))
	}
	for _, job := range c.cronJobs {
		assert.NoError(t, a.admit(t, namespace, job.Spec.JobTemplate.Spec.Template))
	}
	for _, service := range c.knative {
		pod := service.Spec.Template.Spec.PodSpec
		pod.Containers[0].ReadinessProbe = nil // Knative gives it its port
		assert.NoError(t, a.admit(t, namespace, core.PodTemplateSpec{Spec: pod}))
	}
}

// helm reaches only this server, whatever cluster the environment names.
func (a *apiServer) helm(t *testing.T, args ...string) (string, error) {
	t.Helper()
	helm, err := install.Helm(t.Context())
	assert.NoError(t, err)
	cmd := helm.Command(t.Context(), append(args, "--kubeconfig", a.kubeconfig)...)
	cmd.Env = append(slices.DeleteFunc(cmd.Env, func(variable string) bool {
		return strings.HasPrefix(variable, "HELM_") || strings.HasPrefix(variable, "XDG_")
	}), "HOME="+t.TempDir())
	out, err := cmd.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("helm %s: %w: %s", args[0], err, out)
	}
	return string(out), err
}

func TestOnAnAPIServer(t *testing.T) {
	rig.Thorough(t)
	a := startAPIServer(t)
	t.Run("manifests", a.testManifests)
	t.Run("bad values", a.testBadValues)
	t.Run("secrets", a.testSecrets)
	t.Run("two shards", a.testTwoShards)
	t.Run("200 pipelines", a.testLargeFleet)
}

func (a *apiServer) testManifests(t *testing.T) {
	namespace := a.namespace(t, "binrelay")
	for _, resource := range build(t, "kubernetes") {
		a.apply(t, collection(resource.GetApiVersion()+" "+resource.GetKind(), resource.GetNamespace())+"/"+resource.GetName(), resource.MustYaml())
	}
	stored := a.read(t, namespace, "")
	assert.Equal(t, len(stored.programs()), 4)
	a.wantPodsAdmitted(t, namespace, stored)
	a.wantPodsAdmitted(t, namespace, kustomize(t, "knative"))

	careless := stored.deployments["binrelay-relay"].Spec.Template
	careless.Spec.Containers[0].SecurityContext = nil
	assert.Contains(t, fmt.Sprint(a.admit(t, namespace, careless)), "violates PodSecurity")
}
