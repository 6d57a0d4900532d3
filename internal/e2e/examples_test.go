package e2e

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"tidemark/internal/testkit/harness"
)

var (
	consoleCommand = regexp.MustCompile("(?m)^\\$ (.*)\n((?:[^$`\n].*\n|\n)*)")
	secondsColumn  = regexp.MustCompile(`(?m) +\d+\.\d{3}$`)
)

// Each command of an example's README must succeed, and print what the README shows below it, if anything.
func TestExamples(t *testing.T) {
	readmes, err := filepath.Glob(filepath.Join(harness.Root(t), "examples", "*", "README.md"))
	if err != nil || len(readmes) == 0 {
		t.Fatal("no examples", err)
	}
	pages := map[string]string{"other-tools": filepath.Join(harness.Root(t), "docs", "coming-from.md")}
	for _, readme := range readmes {
		pages[filepath.Base(filepath.Dir(readme))] = readme
	}
	for name, readme := range pages {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := harness.New(t, "")
			p.Must(os.CopyFS(p.Dir, os.DirFS(filepath.Join(harness.Root(t), "examples", name))))
			text, err := os.ReadFile(readme)
			p.Must(err)
			var env []string
			if bytes.Contains(text, []byte("$CHINOOK")) {
				env = append(env, "CHINOOK="+harness.SharedData(t, "chinook"))
			}
			for _, step := range consoleCommand.FindAllStringSubmatch(string(text), -1) {
				var stderr strings.Builder
				command := p.Shell(step[1])
				command.Env, command.Stderr = append(command.Env, env...), &stderr
				got, err := command.Output()
				if err != nil {
					t.Fatalf("%s: %v\n%s", step[1], err, &stderr)
				}
				if want := step[2]; want != "" && secondsColumn.ReplaceAllString(string(got), "") != secondsColumn.ReplaceAllString(want, "") {
					t.Errorf("%s\ngot:\n%swant:\n%s", step[1], got, want)
				}
			}
		})
	}
}
