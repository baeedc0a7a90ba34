package install

import "context"

// KubeAPIServer returns the installed kube-apiserver, or else conda-forge's.
func KubeAPIServer(ctx context.Context) (Program, error) {
	if p, ok := installed("kube-apiserver"); ok {
		return p, nil
	}
	return fromConda(ctx, "kubernetes", "kubernetes-server=1.34.3", "kube-apiserver")
}

// Etcd returns the installed etcd, or else conda-forge's.
func Etcd(ctx context.Context) (Program, error) {
	if p, ok := installed("etcd"); ok {
		return p, nil
	}
	return fromConda(ctx, "etcd", "etcd=3.4.16", "etcd")
}

// Helm returns the installed helm, or else conda-forge's.
func Helm(ctx context.Context) (Program, error) {
	if p, ok := installed("helm"); ok {
		return p, nil
	}
	return fromConda(ctx, "helm", "kubernetes-helm=4.2.0", "helm")
}
