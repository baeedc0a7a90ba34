package config

import (
	"errors"
	"fmt"
	"net"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Secret is a value that prints as stars. Convert it to a string to use it.
type Secret string

func (Secret) String() string { return "***" }

// MarshalText hides the value from encoders and from slog.
func (s Secret) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// Address is a host and a port.
type Address string

// UnmarshalText checks the form. The error leaves the text out, since people
// paste connection strings that hold passwords.
func (a *Address) UnmarshalText(text []byte) error {
	host, port, err := net.SplitHostPort(string(text))
	if _, portErr := strconv.ParseUint(port, 10, 16); err != nil || portErr != nil || strings.ContainsAny(host, "@/ ,") {
		return errors.New("write host:port, such as 127.0.0.1:3306, and several as a list")
	}
	*a = Address(text)
	return nil
}

// Duration is a time.Duration that may also be written in days.
type Duration time.Duration

var leadingDays = regexp.MustCompile(`^(\d{1,5})d(.*)$`)

// UnmarshalText reads "3s", "1h30m", "30d" or "1d12h".
func (d *Duration) UnmarshalText(text []byte) error {
	spelled := string(text)
	if m := leadingDays.FindStringSubmatch(spelled); m != nil {
		days, _ := strconv.Atoi(m[1]) // at most five digits
		spelled = strconv.Itoa(days*24) + "h" + m[2]
	}
	parsed, err := time.ParseDuration(spelled)
	if err != nil || parsed < 0 {
		return fmt.Errorf("%q is no duration; write a number with its unit, such as 500ms, 3s, 2h or 30d", text)
	}
	*d = Duration(parsed)
	return nil
}

// Size is a count of bytes.
type Size int

var (
	sizeForm  = regexp.MustCompile(`^(\d{1,10}) ?([a-z]*)$`)
	sizeUnits = map[string]int{"": 1, "b": 1, "kb": 1e3, "mb": 1e6, "kib": 1 << 10, "mib": 1 << 20}
)

// UnmarshalText reads "1048576", "16MiB" or "4 MB".
func (s *Size) UnmarshalText(text []byte) error {
	m := sizeForm.FindStringSubmatch(strings.ToLower(string(text)))
	if m == nil || sizeUnits[m[2]] == 0 {
		return fmt.Errorf("%q is no size; write bytes, or a whole number of KB, MB, KiB or MiB", text)
	}
	count, _ := strconv.Atoi(m[1]) // at most ten digits
	*s = Size(count * sizeUnits[m[2]])
	return nil
}

// secretFile is a Secret as seen through the key <name>_file, which every
// Secret has: it is given a path, and takes what the file holds.
type secretFile Secret

func asSecretFile(secret reflect.Value) reflect.Value {
	return secret.Addr().Convert(reflect.TypeFor[*secretFile]()).Elem()
}

// UnmarshalText drops the line break that editors and echo leave at the end.
func (s *secretFile) UnmarshalText(path []byte) error {
	text, err := readFile(string(path))
	if err != nil {
		return fmt.Errorf("%w; name a file that holds only the secret", err)
	}
	*s = secretFile(strings.TrimRight(string(text), "\r\n"))
	return nil
}
