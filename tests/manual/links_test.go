package manual_test

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// pages returns the README, and then the pages that it must list.
func pages(t *testing.T) []string {
	t.Helper()
	docs, err := fs.Glob(os.DirFS(root), "docs/*.md")
	must(t, err)
	return append([]string{"README.md"}, docs...)
}

func TestTheReadmeListsEveryPage(t *testing.T) {
	listed := submatches(`(?m)^\| \[.*?\]\((.*?)\)`, read(t, "README.md"))
	if slices.Sort(listed); !slices.Equal(listed, pages(t)[1:]) {
		t.Errorf("it lists %v, but there are %v", listed, pages(t)[1:])
	}
}

func TestEveryLinkLeadsSomewhere(t *testing.T) {
	for _, page := range pages(t) {
		for _, link := range submatches(`\]\(([^):]+)\)`, read(t, page)) {
			file, anchor, _ := strings.Cut(link, "#")
			target := path.Join(path.Dir(page), file)
			if file == "" {
				target = page
			}
			if _, err := os.Stat(path.Join(root, target)); err != nil || anchor != "" && !slices.Contains(anchors(read(t, target)), anchor) {
				t.Errorf("%s links to %s, which does not exist", page, link)
			}
		}
	}
}

func anchors(page string) []string {
	headings, punctuation := submatches(`(?m)^#+ (.*)`, page), regexp.MustCompile(`[^\w -]`)
	for i, heading := range headings {
		headings[i] = strings.ReplaceAll(strings.ToLower(punctuation.ReplaceAllString(heading, "")), " ", "-")
	}
	return headings
}
