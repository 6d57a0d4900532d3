package project

import (
	"cmp"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// DefaultMart is the embedded mart's file.
const DefaultMart = "mart.duckdb"

// mistypedTrino would else be a path, with the password in the name of a folder.
var mistypedTrino = regexp.MustCompile(`(?i)^\s*trino(:|;|//)`)

// mart tells a path from a URL. The back end reads the rest of a URL.
func (c *checker) mart() {
	scheme, rest, isURL := strings.Cut(c.Mart, "://")
	switch {
	case isURL && strings.EqualFold(scheme, "trino"):
		c.MartURL, c.Mart = "trino://"+rest, "mart.trino"
	case isURL, mistypedTrino.MatchString(c.Mart):
		c.reportf(at("mart"), "the mart is a DuckDB file, such as mart.duckdb, or a trino:// URL")
	}
	c.Mart = c.Path(cmp.Or(c.Mart, DefaultMart))
}

// MartName is the mart's path, or its URL without user, secrets and options.
func (p *Project) MartName() string {
	if p.MartURL == "" {
		return p.Mart
	}
	parsed, err := url.Parse(p.MartURL)
	byToken := err == nil && parsed.Query().Has("token") && !strings.Contains(p.MartURL, "@")
	if err != nil || parsed.User == nil && !byToken || strings.Contains(parsed.Path, "@") { // no part of it is known to be free of the password
		return "trino://"
	}
	return strings.ToLower("trino://" + parsed.Host + strings.TrimRight(parsed.Path, "/"))
}

// KeepCapture writes the name under which capture was installed for an embedded
// mart into the project file, so that it still holds once that mart has moved. It returns "" if there was no need.
func (p *Project) KeepCapture(oldMart string) (name string, err error) {
	if p.CaptureName != "" || !slices.ContainsFunc(p.Tables, func(t *Table) bool { return t.Capture != "" }) {
		return "", nil
	}
	name = p.captureOwner(filepath.Clean(oldMart))
	return name, p.edit(func(_, wanted *Project, e *editor) error {
		wanted.CaptureName = name
		e.set(scalar(name), "capture_name")
		return nil
	})
}
