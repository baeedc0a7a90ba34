// Package install finds the programs that the tests run, and installs those that
// are missing into a cache folder. It needs no root and changes nothing else.
package install

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
)

// Cached returns a folder of the cache, which fill has filled once. Processes
// that ask at the same time wait for the first. The folder is filled again when
// recipe changes, or when an earlier attempt did not finish.
func Cached(name, recipe string, fill func(dir string) error) (string, error) {
	return Refreshed(name, recipe, func(dir string) error {
		stamp := filepath.Join(dir, ".complete")
		if _, err := os.Stat(stamp); err == nil {
			return nil
		}
		if err := os.RemoveAll(dir); err != nil {
			return err
		}
		fmt.Fprintf(os.Stderr, "rig: preparing %s in %s\n", name, filepath.Dir(dir))
		if err := fill(dir); err != nil {
			return fmt.Errorf("prepare %s: %w", name, err)
		}
		return os.WriteFile(stamp, nil, 0o600)
	})
}

// Refreshed returns a folder of the cache after update has brought it up to date. The folder
// may not exist yet. Processes that ask at the same time take turns.
func Refreshed(name, recipe string, update func(dir string) error) (string, error) {
	root, err := cacheRoot()
	if err != nil {
		return "", fmt.Errorf("make the cache folder (set BINRELAY_TEST_CACHE to move it): %w", err)
	}
	digest := sha256.Sum256([]byte(recipe))
	dir := filepath.Join(root, fmt.Sprintf("%s-%x", name, digest[:4]))

	lock, err := os.Create(dir + ".lock")
	if err != nil {
		return "", err
	}
	defer lock.Close()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return "", fmt.Errorf("lock %s: %w", lock.Name(), err)
	}

	return dir, update(dir)
}

func cacheRoot() (string, error) {
	root := os.Getenv("BINRELAY_TEST_CACHE")
	if root == "" {
		user, err := os.UserCacheDir()
		if err != nil {
			return "", err
		}
		root = filepath.Join(user, "binrelay")
	}
	if err := os.MkdirAll(root, 0o750); err != nil {
		return "", err
	}
	return filepath.Abs(root)
}
