package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"tidemark/internal/testkit/harness"
	"tidemark/internal/testkit/pgtest"
)

var (
	// A command may go on as a here-document. What follows it is its output.
	consoleCommand = regexp.MustCompile("(?m)^\\$ (.*<<'EOF'\n(?s:.*?)\nEOF|.*)\n((?:[^$`\n].*\n|\n)*)")
	secondsColumn  = regexp.MustCompile(`(?m) +\d+\.\d{3}$`)
	runsOnExample  = regexp.MustCompile(`^<!-- The commands run on a copy of examples/([\w-]+)\. -->`)
)

// defaultAddress stands, in a page, for a server that the test starts on a free port.
const defaultAddress = "localhost:8433"

// Each command of a page must succeed, and print what the page shows below it, if anything. An
// example's README runs on a copy of its folder, another page on the one that it names, or on none.
func TestExamples(t *testing.T) {
	for _, pattern := range []string{"README.md", "docs/*.md", "examples/*/README.md"} {
		pages, err := filepath.Glob(filepath.Join(harness.Root(t), pattern))
		if err != nil || len(pages) == 0 {
			t.Fatal("nothing matches", pattern, err)
		}
		for _, page := range pages {
			text, err := os.ReadFile(page)
			if err != nil {
				t.Fatal(err)
			}
			name, example := filepath.Base(page), ""
			if named := runsOnExample.FindSubmatch(text); named != nil {
				example = string(named[1])
			} else if strings.HasPrefix(pattern, "examples") {
				example = filepath.Base(filepath.Dir(page))
				name = example
			}
			if consoleCommand.Match(text) {
				t.Run(name, func(t *testing.T) { runPage(t, string(text), example) })
			}
		}
	}
}

func runPage(t *testing.T, page, example string) {
	t.Parallel()
	p := harness.New(t, "")
	if example != "" {
		p.Must(os.CopyFS(p.Dir, os.DirFS(filepath.Join(harness.Root(t), "examples", example))))
	}
	var env []string
	if strings.Contains(page, "$CHINOOK") {
		env = append(env, "CHINOOK="+harness.SharedData(t, "chinook"))
	}
	if strings.Contains(page, `"$SHOP_URL"`) {
		db := pgtest.New(t)
		env = append(env, "SHOP_URL="+db.AdminURL())
		page = strings.ReplaceAll(page, "$ psql ", "$ "+db.Server.Program("psql")+" ")
	}
	if strings.Contains(page, defaultAddress) {
		page = strings.ReplaceAll(page, defaultAddress, p.Serve().URL)
	}
	for _, step := range consoleCommand.FindAllStringSubmatch(page, -1) {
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
}
