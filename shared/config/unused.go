package config

import (
	"regexp"
	"slices"
	"strings"
)

// unused lists the sections and keys that a process has no use for, by the names of their variables.
type unused []string

var inPipeline = regexp.MustCompile(`^pipelines\[\d+\]\.`)

func variableOf(key string) string {
	return "BINRELAY_" + strings.ToUpper(strings.ReplaceAll(key, ".", "_"))
}

// has takes a key of a file, or a variable.
func (u unused) has(name string) bool {
	if len(u) > 0 && !strings.HasPrefix(name, "BINRELAY_") {
		name = variableOf(inPipeline.ReplaceAllString(name, ""))
	}
	return slices.ContainsFunc(u, func(section string) bool { return name == section || strings.HasPrefix(name, section+"_") })
}
