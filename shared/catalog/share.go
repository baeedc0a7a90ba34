package catalog

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"strings"

	"binrelay/shared/change"
)

// Thousands of shards have one definition. It is stored once, under a key with sharedMark and its
// digest, and each table's entry refers to that. No table's key has the mark, since names are escaped.
const (
	sharedMark = "#"
	// fewestToShare leaves small catalogs in a form that every release reads.
	fewestToShare = 16
)

// reference is an entry that stands for a shared value.
type reference struct {
	SameAs string `json:"same_as"`
}

// referencePrefix tells a reference from a value without decoding either.
var referencePrefix = bytes.TrimSuffix(sealAs(secondVersion, reference{}), []byte(`"}}`))

type digest = [sha256.Size]byte

// Share returns the changes that store once each value that many of the section's
// entries have, and that remove the shared values to which nothing refers.
func (s Section[T]) Share(entries change.Entries) change.Entries {
	changes, used, keysOf := change.Entries{}, map[string]bool{}, map[digest][]string{}
	for key, sealed := range entries {
		switch path, ours := strings.CutPrefix(key, string(s)+"/"); {
		case !ours:
		case strings.HasPrefix(path, sharedMark):
			changes[key] = nil
		case bytes.HasPrefix(sealed, referencePrefix):
			used[s.target(sealed)] = true
		default:
			sum := sha256.Sum256(sealed)
			keysOf[sum] = append(keysOf[sum], key)
		}
	}
	for key := range used {
		delete(changes, key)
	}
	for sum, keys := range keysOf {
		if len(keys) < fewestToShare {
			continue
		}
		referring := sealAs(secondVersion, reference{hex.EncodeToString(sum[:16])})
		changes[s.target(referring)] = entries[keys[0]]
		for _, key := range keys {
			changes[key] = referring
		}
	}
	return changes
}

// target returns the key of the value that a reference stands for.
func (s Section[T]) target(referring []byte) string {
	name, _, _ := bytes.Cut(referring[len(referencePrefix):], []byte(`"`))
	return string(s) + "/" + sharedMark + string(name)
}

// open decodes an entry of the section.
func (s Section[T]) open(entries change.Entries, sealed []byte) (value T, err error) {
	if bytes.HasPrefix(sealed, referencePrefix) {
		if sealed = entries[s.target(sealed)]; sealed == nil {
			return value, errors.New("the shared value that it refers to is missing")
		}
	}
	return Unseal[T](sealed)
}

// PutAll is Put for many values, of which equal ones take the memory of one.
func (s Section[T]) PutAll(changes change.Entries, values map[change.TableName]*T) {
	byPointer, byDigest := map[*T][]byte{nil: nil}, map[digest][]byte{}
	for name, value := range values {
		if _, sealed := byPointer[value]; !sealed {
			text := Seal(value)
			sum := sha256.Sum256(text)
			if byDigest[sum] == nil {
				byDigest[sum] = text
			}
			byPointer[value] = byDigest[sum]
		}
		changes[s.key(name)] = byPointer[value]
	}
}

// Cache decodes a section again at the cost of what has changed. Its zero value is ready, and not safe for concurrent use.
type Cache[T any] struct {
	decoded map[digest]*T
}

// All is Section.All in which equal entries share one value, which the caller must not change.
func (c *Cache[T]) All(s Section[T], entries change.Entries) (map[change.TableName]*T, error) {
	values, earlier := map[change.TableName]*T{}, c.decoded
	c.decoded = map[digest]*T{}
	return values, s.each(entries, func(name change.TableName, sealed []byte) error {
		sum := sha256.Sum256(sealed)
		if c.decoded[sum] == nil {
			c.decoded[sum] = earlier[sum]
		}
		if c.decoded[sum] == nil {
			value, err := s.open(entries, sealed)
			if err != nil {
				return err
			}
			c.decoded[sum] = &value
		}
		values[name] = c.decoded[sum]
		return nil
	})
}
