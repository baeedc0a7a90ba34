package install

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// MariaDB118 returns an installed mariadbd of the series 11.8, or else Debian 13's.
func MariaDB118(ctx context.Context) (Program, error) {
	if p, ok := installed("mariadbd"); ok {
		if banner, err := p.Run(ctx, "--version"); err == nil && strings.Contains(banner, "Ver 11.8.") {
			return p, nil
		}
	}
	packages := []string{"mariadb-server-core", "mariadb-client-core"}
	dir, err := Cached("mariadb-11.8", fmt.Sprint(packages), func(dir string) error {
		if err := unpackTrixie(ctx, dir, packages); err != nil {
			return err
		}
		return errors.Join(useOwnLoader(dir, "usr/sbin/mariadbd"), useOwnLoader(dir, "usr/bin/my_print_defaults"))
	})
	return Program{Path: filepath.Join(dir, "usr/sbin/mariadbd")}, err
}

var debianMirror = regexp.MustCompile(`(?m)^\S+/debian/$`)

// unpackTrixie unpacks packages of Debian 13 with all their libraries, from the mirror that the machine uses.
func unpackTrixie(ctx context.Context, dir string, packages []string) error {
	apt, _ := installed("apt-get")
	sources, err := apt.Run(ctx, "indextargets", "--no-release-info", "--format", "$(REPO_URI)")
	mirror := debianMirror.FindString(sources)
	if err != nil || mirror == "" {
		return errors.Join(errors.New("this machine's apt-get has no Debian mirror: install the program yourself"), err)
	}
	list, status := filepath.Join(dir, "trixie.list"), filepath.Join(dir, "status")
	// With an empty status, apt counts nothing as installed.
	err = errors.Join(os.MkdirAll(dir, 0o750), os.WriteFile(status, nil, 0o600), os.WriteFile(list, []byte("deb "+mirror+" trixie main\n"), 0o600))
	if err != nil {
		return err
	}
	return unpackDebs(ctx, apt, dir, packages, []string{
		"-o", "Dir::Etc::SourceList=" + list, "-o", "Dir::Etc::SourceParts=-", "-o", "Dir::State::Status=" + status,
	})
}

// useOwnLoader replaces an unpacked program by a script that runs it with the unpacked C library, which is newer than the machine's.
func useOwnLoader(dir, program string) error {
	loaders := glob(dir, "usr/lib/*-linux-*/ld-linux-*.so.*")
	if len(loaders) == 0 {
		return errors.New("the packages have no dynamic loader")
	}
	path := filepath.Join(dir, program)
	if err := os.Rename(path, path+".real"); err != nil {
		return err
	}
	script := fmt.Sprintf("#!/bin/sh\nexec %q --library-path %q %q \"$@\"\n", loaders[0], filepath.Dir(loaders[0]), path+".real")
	return os.WriteFile(path, []byte(script), 0o700)
}
