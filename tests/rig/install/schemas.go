package install

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
)

// Apicurio returns a java, and the jar of Apicurio's schema registry.
func Apicurio(ctx context.Context) (java Program, jar string, err error) {
	if java, err = findJava(ctx); err != nil {
		return java, "", err
	}
	dir, err := archive(ctx, "apicurio", "io/apicurio/apicurio-registry-app/3.0.9/apicurio-registry-app-3.0.9-all.tar.gz",
		"2b28181501a20cbf6efcd77f9b7153908fc01f3d3a7c32024c0bd9e1b04c8a43")
	return java, filepath.Join(dir, "apicurio-registry-app-3.0.9-runner.jar"), err
}

// JDBCSink returns a folder of Kafka Connect's plugins that has Debezium's JDBC sink.
func JDBCSink(ctx context.Context) (string, error) {
	return archive(ctx, "jdbc-sink", "io/debezium/debezium-connector-jdbc/3.6.0.Final/debezium-connector-jdbc-3.6.0.Final-plugin.tar.gz",
		"c23af8d416f0f801ffb0271b1a8fd9b5360ff8d66b0dd650e066bb56ecfddc05")
}

// archive unpacks a file of Maven Central. It does without mvn, which wants parent projects that are not published.
func archive(ctx context.Context, name, path, digest string) (string, error) {
	return Cached(name, digest, func(dir string) error {
		content, err := download(ctx, mavenURL(path), digest)
		if err = errors.Join(err, os.MkdirAll(dir, 0o750)); err != nil {
			return err
		}
		tar := Program{Path: "tar"}.Command(ctx, "-xzf", "-", "-C", dir)
		tar.Stdin = bytes.NewReader(content)
		_, err = output(tar)
		return err
	})
}

// Python returns a python3 that can import the packages that locks/NAME.txt pins.
func Python(ctx context.Context, name string) (Program, error) {
	lock, err := locks.ReadFile("locks/" + name + ".txt")
	if err != nil {
		return Program{}, err
	}
	python, found := installed("python3")
	if !found {
		return Program{}, errors.New("found no python3 on the PATH")
	}
	release, err := python.Run(ctx, "--version")
	if err != nil {
		return Program{}, err
	}
	dir, err := Cached(name, release+string(lock), func(dir string) error {
		list := filepath.Join(dir, "requirements.txt")
		if err := errors.Join(os.MkdirAll(dir, 0o750), os.WriteFile(list, lock, 0o600)); err != nil {
			return err
		}
		_, err := python.Run(ctx, "-m", "pip", "install", "--quiet", "--no-deps", "--no-compile", "--target", dir, "--requirement", list)
		return err
	})
	python.env = []string{"PYTHONPATH=" + dir}
	return python, err
}
