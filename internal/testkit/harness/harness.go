// Package harness drives Tidemark's command line on projects in temporary folders.
package harness

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"tidemark/internal/backends"
	"tidemark/internal/cli"
	"tidemark/internal/mart"
	"tidemark/internal/project"
)

// Project is a project folder. Its commands run in the test's own process,
// apart from those made by Command.
type Project struct {
	testing.TB
	Dir string
	// Mart, if set, is the URL that Define gives the project.
	Mart string
}

// MartFor chooses the Mart of each new project, so that one test can run on either back end.
var MartFor = func(testing.TB) string { return "" }

// New makes a project with this project file, or with none if it is "".
func New(t testing.TB, yaml string) *Project {
	p := &Project{TB: t, Dir: t.TempDir(), Mart: MartFor(t)}
	if yaml != "" {
		p.Define(yaml)
	}
	return p
}

// Define replaces the project file.
func (p *Project) Define(yaml string) {
	if p.Mart != "" {
		yaml = regexp.MustCompile(`(?m)^mart:.*`).ReplaceAllString(yaml, "") + "\nmart: " + p.Mart + "\n"
	}
	p.Write(project.FileName, yaml)
}

// Path returns where a file of the project lies.
func (p *Project) Path(name string) string { return filepath.Join(p.Dir, name) }

// Read returns a file of the project.
func (p *Project) Read(name string) string {
	p.Helper()
	content, err := os.ReadFile(p.Path(name))
	p.Must(err)
	return string(content)
}

// Write replaces a file of the project.
func (p *Project) Write(name, content string) {
	p.Helper()
	p.Must(os.MkdirAll(filepath.Dir(p.Path(name)), 0o777))
	p.Must(os.WriteFile(p.Path(name), []byte(content), 0o666))
}

// Append adds to a file of the project.
func (p *Project) Append(name, content string) {
	p.Helper()
	file, err := os.OpenFile(p.Path(name), os.O_APPEND|os.O_WRONLY, 0)
	p.Must(err)
	_, err = file.WriteString(content)
	p.Must(err)
	p.Must(file.Close())
}

// Must ends the test on an error.
func (p *Project) Must(err error) {
	p.Helper()
	if err != nil {
		p.Fatal(err)
	}
}

// Result is how a command ended.
type Result struct {
	Code           int
	Stdout, Stderr string
}

// Run runs a command on the project.
func (p *Project) Run(args ...string) Result {
	var stdout, stderr bytes.Buffer
	code := cli.Main(p.Context(), append([]string{"--project", p.Dir}, args...), &stdout, &stderr, backends.All())
	return Result{code, stdout.String(), stderr.String()}
}

// OK runs a command that must succeed, and returns its output.
func (p *Project) OK(args ...string) string {
	p.Helper()
	result := p.Run(args...)
	if result.Code != 0 {
		p.Fatalf("tidemark %s: exit code %d\n%s", strings.Join(args, " "), result.Code, result.Stderr)
	}
	return result.Stdout
}

// Fails requires an exit code, and a message with each of these parts.
func (r Result) Fails(t testing.TB, code int, parts ...string) {
	t.Helper()
	if r.Code != code {
		t.Fatalf("exit code %d, want %d\n%s%s", r.Code, code, r.Stdout, r.Stderr)
	}
	Contains(t, r.Stderr, parts...)
}

// Contains requires each part in the text.
func Contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

// JSON runs a command with --json that must succeed, and decodes its report.
func JSON[T any](p *Project, args ...string) (report T) {
	p.Helper()
	p.Must(json.Unmarshal([]byte(p.OK(append(slices.Clone(args), "--json")...)), &report))
	return report
}

// Refresh runs a refresh that must succeed, and returns each object's part by name.
func (p *Project) Refresh(args ...string) map[string]mart.Load {
	p.Helper()
	loads := map[string]mart.Load{}
	for _, load := range JSON[mart.Record](p, append([]string{"refresh"}, args...)...).Objects {
		loads[load.Name] = load
	}
	return loads
}

// Counts requires how many rows a load inserted, updated and deleted.
func (p *Project) Counts(load mart.Load, inserted, updated, deleted int64) {
	p.Helper()
	if load.Inserted != inserted || load.Updated != updated || load.Deleted != deleted {
		p.Errorf("%s by %s: inserted %d, updated %d, deleted %d; want %d, %d, %d",
			load.Name, load.Method, load.Inserted, load.Updated, load.Deleted, inserted, updated, deleted)
	}
}

// SharedData returns a folder of the public sample files, or skips the test without them.
func SharedData(t testing.TB, folder string) string {
	t.Helper()
	path := filepath.Join(Root(t), "..", "shared", "data", folder)
	if _, err := os.Stat(path); err != nil {
		t.Skipf("the sample files are absent: %v", err)
	}
	return path
}

// Root returns the repository's folder.
func Root(t testing.TB) string {
	t.Helper()
	dir, err := os.Getwd()
	for ; err == nil && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, missing := os.Stat(filepath.Join(dir, "go.mod")); missing == nil {
			return dir
		}
	}
	t.Fatal("the tests must run within the repository")
	return ""
}
