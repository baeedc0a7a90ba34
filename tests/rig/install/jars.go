package install

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
)

const mavenCentral = "https://repo.maven.apache.org/maven2"

// Jars returns a java whose class path holds the jars that locks/NAME.txt pins.
func Jars(ctx context.Context, name string) (Program, error) {
	lock, err := locks.ReadFile("locks/" + name + ".txt")
	if err != nil {
		return Program{}, err
	}
	java, err := findJava(ctx)
	if err != nil {
		return Program{}, err
	}
	dir, err := Cached(name, string(lock), func(dir string) error {
		if err := os.MkdirAll(dir, 0o750); err != nil {
			return err
		}
		// Maven knows the user's mirrors and proxies.
		if mvn, ok := installed("mvn"); ok {
			return copyWithMaven(ctx, mvn, dir, parseJars(lock))
		}
		return downloadJars(ctx, dir, parseJars(lock))
	})
	java.env = []string{"CLASSPATH=" + filepath.Join(dir, "*")}
	return java, err
}

// WithClass adds to the class path of a java from Jars a class that is compiled, once, from source.
func (p Program) WithClass(ctx context.Context, name, source string) (Program, error) {
	classPath := p.env[0]
	dir, err := Cached("class-"+name, classPath+source, func(dir string) error {
		file := filepath.Join(dir, name+".java")
		if err := errors.Join(os.MkdirAll(dir, 0o750), os.WriteFile(file, []byte(source), 0o600)); err != nil {
			return err
		}
		_, err := p.Run(ctx, "-XX:TieredStopAtLevel=1", "-m", "jdk.compiler/com.sun.tools.javac.Main", "-proc:none", "-encoding", "UTF-8", "-d", dir, file)
		return err
	})
	p.env = []string{classPath + string(filepath.ListSeparator) + dir}
	return p, err
}

var javaRelease = regexp.MustCompile(`version "(\d+)`)

func findJava(ctx context.Context) (Program, error) {
	const oldest = 17
	for _, candidate := range []string{"java", filepath.Join(os.Getenv("JAVA_HOME"), "bin", "java")} {
		java := Program{Path: candidate}
		banner, err := java.Run(ctx, "-version")
		if match := javaRelease.FindStringSubmatch(banner); err == nil && match != nil {
			if release, _ := strconv.Atoi(match[1]); release >= oldest {
				return java, nil
			}
		}
	}
	return Program{}, fmt.Errorf("found no Java %d or later on the PATH or in JAVA_HOME", oldest)
}

// jar is a pinned file of a Maven repository.
type jar struct {
	path   string // group/as/folders/artifact/version/file
	digest string
}

func parseJars(lock []byte) []jar {
	var jars []jar
	for line := range strings.Lines(string(lock)) {
		digest, file, _ := strings.Cut(strings.TrimSpace(line), "  ")
		jars = append(jars, jar{path: file, digest: digest})
	}
	return jars
}

func (j jar) coordinates() (group, artifact, version string) {
	parts := strings.Split(j.path, "/")
	n := len(parts)
	return strings.Join(parts[:n-3], "."), parts[n-3], parts[n-2]
}

func mavenURL(path string) string {
	return strings.TrimSuffix(cmp.Or(os.Getenv("BINRELAY_TEST_MAVEN_URL"), mavenCentral), "/") + "/" + path
}

func downloadJars(ctx context.Context, dir string, jars []jar) error {
	for _, j := range jars {
		content, err := download(ctx, mavenURL(j.path), j.digest)
		if err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(dir, path.Base(j.path)), content, 0o600); err != nil {
			return err
		}
	}
	return nil
}

func copyWithMaven(ctx context.Context, mvn Program, dir string, jars []jar) error {
	pom := filepath.Join(dir, "pom.xml")
	if err := os.WriteFile(pom, pomOf(jars), 0o600); err != nil {
		return err
	}
	if _, err := mvn.Run(ctx, "--batch-mode", "--quiet", "--file", pom, "-DoutputDirectory="+dir,
		"org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies"); err != nil {
		return err
	}
	for _, j := range jars {
		content, err := os.ReadFile(filepath.Join(dir, path.Base(j.path)))
		if err != nil {
			return err
		}
		if err := verify(j.path, content, j.digest); err != nil {
			return err
		}
	}
	return nil
}

// pomOf is a project that depends on the jars and on nothing that they depend on.
func pomOf(jars []jar) []byte {
	const (
		project = `<project><modelVersion>4.0.0</modelVersion>
<groupId>binrelay</groupId><artifactId>rig</artifactId><version>0</version>
<dependencies>%s</dependencies></project>`
		dependency = `
<dependency><groupId>%s</groupId><artifactId>%s</artifactId><version>%s</version>
<exclusions><exclusion><groupId>*</groupId><artifactId>*</artifactId></exclusion></exclusions></dependency>`
	)
	var dependencies []byte
	for _, j := range jars {
		group, artifact, version := j.coordinates()
		dependencies = fmt.Appendf(dependencies, dependency, group, artifact, version)
	}
	return fmt.Appendf(nil, project, dependencies)
}
