package host

import "slices"

// Unused lists the settings that the functions do without, so that their process need not be given those secrets.
func Unused(functions []Function) []string {
	unused := []string{"mysql", "redis", "apply", "transforms", "hashing"}
	if !slices.Contains(functions, Route) {
		unused = append(unused, "registry.user", "registry.password", "registry.token")
	}
	return unused
}
