package deploy_test

import (
	"fmt"
	"maps"
	"path"
	"strconv"
	"strings"
	"testing"

	"github.com/robfig/cron/v3"
	apps "k8s.io/api/apps/v1"
	batch "k8s.io/api/batch/v1"
	core "k8s.io/api/core/v1"
	policy "k8s.io/api/policy/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	strictjson "sigs.k8s.io/json"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"binrelay/tests/assert"
)

// knativeService has the fields that we use. Knative's own types would bring in its whole server.
type knativeService struct {
	meta.TypeMeta
	meta.ObjectMeta `json:"metadata"`
	Spec            struct {
		Template struct {
			Metadata meta.ObjectMeta `json:"metadata"`
			Spec     struct {
				core.PodSpec
				TimeoutSeconds int64 `json:"timeoutSeconds"`
			} `json:"spec"`
		} `json:"template"`
	} `json:"spec"`
}

// cluster is what a kustomization builds or an API server stores, by name.
type cluster struct {
	t           *testing.T
	configMaps  map[string]core.ConfigMap
	services    map[string]core.Service
	deployments map[string]apps.Deployment
	budgets     map[string]policy.PodDisruptionBudget
	cronJobs    map[string]batch.CronJob
	knative     map[string]knativeService
}

// add decodes as the API server does with strict validation.
func add[T any](t *testing.T, into *map[string]T, name string, text []byte) {
	t.Helper()
	var object T
	if strict, err := strictjson.UnmarshalStrict(text, &object); err != nil || len(strict) > 0 {
		t.Fatalf("%s: %v %v", name, err, strict)
	}
	if *into == nil {
		*into = map[string]T{}
	}
	(*into)[name] = object
}

func build(t *testing.T, folder string) []*resource.Resource {
	t.Helper()
	built, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(filesys.MakeFsOnDisk(), inInfra(folder))
	assert.NoError(t, err)
	return built.Resources()
}

func kustomize(t *testing.T, folder string) *cluster {
	t.Helper()
	c := &cluster{t: t}
	for _, object := range build(t, folder) {
		text, err := object.MarshalJSON()
		assert.NoError(t, err)
		c.add(object.GetApiVersion()+" "+object.GetKind(), object.GetName(), text)
	}
	return c
}

func (c *cluster) add(kind, name string, text []byte) {
	switch kind {
	case "v1 ConfigMap":
		add(c.t, &c.configMaps, name, text)
	case "v1 Service":
		add(c.t, &c.services, name, text)
	case "apps/v1 Deployment":
		add(c.t, &c.deployments, name, text)
	case "policy/v1 PodDisruptionBudget":
		add(c.t, &c.budgets, name, text)
	case "batch/v1 CronJob":
		add(c.t, &c.cronJobs, name, text)
	case "serving.knative.dev/v1 Service":
		add(c.t, &c.knative, name, text)
	default:
		c.t.Fatalf("%s is of the unknown kind %s", name, kind)
	}
}

func (c *cluster) programs() (all []program) {
	for _, deployment := range c.deployments {
		pod := deployment.Spec.Template
		if !maps.Equal(deployment.Spec.Selector.MatchLabels, pod.Labels) {
			c.t.Errorf("%s does not select its pods", deployment.Name)
		}
		p := c.program(pod.Spec)
		for _, service := range c.services {
			port := service.Spec.Ports[0]
			if maps.Equal(service.Spec.Selector, pod.Labels) && port.TargetPort.StrVal == pod.Spec.Containers[0].Ports[0].Name {
				p.addresses = append(p.addresses, fmt.Sprintf("%s.%s.svc:%d", service.Name, service.Namespace, port.Port))
			}
		}
		all = append(all, p)
	}
	for _, service := range c.knative {
		p := c.program(service.Spec.Template.Spec.PodSpec)
		p.env, p.addresses = append(p.env, "PORT="+p.port), []string{service.Name + "." + service.Namespace + ".svc:80"}
		all = append(all, p)
	}
	for _, job := range c.cronJobs {
		_, err := cron.ParseStandard(job.Spec.Schedule)
		assert.NoError(c.t, err)
		all = append(all, c.program(job.Spec.JobTemplate.Spec.Template.Spec))
	}
	return all
}

func (c *cluster) program(pod core.PodSpec) program {
	container := pod.Containers[0]
	p := program{args: container.Args, env: imageEnv(c.t), files: map[string]string{}}
	if !strings.Contains(container.Image, "/") {
		c.t.Errorf("kustomize has not set the image of %s", container.Name)
	}
	for _, variable := range container.Env {
		key := variable.ValueFrom.SecretKeyRef.Key
		if !strings.Contains(read(c.t, "../docs/deploy.md"), "--from-literal="+key+"=") {
			c.t.Errorf("the docs' secret lacks %s", key)
		}
		p.env = append(p.env, variable.Name+"="+secret)
	}
	for _, mount := range container.VolumeMounts {
		for _, volume := range pod.Volumes {
			if volume.Name == mount.Name && volume.ConfigMap != nil {
				for name, text := range c.configMaps[volume.ConfigMap.Name].Data {
					p.files[path.Join(mount.MountPath, name)] = text
				}
			}
		}
	}
	for _, probe := range []*core.Probe{container.LivenessProbe, container.ReadinessProbe} {
		if probe != nil {
			port := container.Ports[0]
			if probe.HTTPGet.Port.StrVal != port.Name {
				c.t.Errorf("a probe of %s misses its port", container.Name)
			}
			p.port, p.probes = strconv.Itoa(int(port.ContainerPort)), append(p.probes, probe.HTTPGet.Path)
		}
	}
	return p
}

// The builds come before t.Parallel, since kustomize keeps its schema in a global.

func TestKubernetes(t *testing.T) {
	c := kustomize(t, "kubernetes")
	t.Parallel()
	relay, route, budget := c.deployments["binrelay-relay"].Spec, c.deployments["binrelay-route"].Spec, c.budgets["binrelay-relay"].Spec
	if *relay.Replicas != 2 || *route.Replicas != 1 || !maps.Equal(budget.Selector.MatchLabels, relay.Template.Labels) || budget.MaxUnavailable.IntVal != 1 {
		t.Errorf("%d relays with the budget %v, and %d instances of route", *relay.Replicas, budget, *route.Replicas)
	}
	s := newStack(t)
	s.run(c.programs())
	s.wantAuditSucceedsWithFindings(c.programs())
}

func TestKnative(t *testing.T) {
	c := kustomize(t, "knative")
	t.Parallel()
	if len(c.services) > 0 || len(c.deployments) > 1 {
		t.Errorf("%d services and %d deployments are left, where Knative makes its own", len(c.services), len(c.deployments))
	}
	scale := c.knative["binrelay-route"].Spec.Template.Metadata.Annotations
	if scale["autoscaling.knative.dev/min-scale"] != "1" || scale["autoscaling.knative.dev/max-scale"] != "1" {
		t.Errorf("route scales by %v, not as one warm instance", scale)
	}
	newStack(t).run(c.programs())
}
