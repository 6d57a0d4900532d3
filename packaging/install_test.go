// Package packaging tests the ways to install Tidemark.
package packaging

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// run runs a script that must succeed and print each of the parts. Its variables are given as NAME=VALUE.
func run(t *testing.T, dir, script string, variables []string, parts ...string) {
	t.Helper()
	command := exec.CommandContext(t.Context(), "sh", "-ec", script)
	command.Dir, command.Env = dir, append(os.Environ(), variables...)
	output, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("%s\n%v\n%s", script, err, output)
	}
	for _, part := range parts {
		if !strings.Contains(string(output), part) {
			t.Errorf("%s\n%q is missing from:\n%.2000s", script, part, output)
		}
	}
}

// works takes a new user's first steps with the binary below a prefix, outside the checkout.
func works(t *testing.T, prefix, version string) {
	t.Helper()
	run(t, t.TempDir(), `PATH=$PREFIX/bin:$PATH
		mkdir exports; printf 'id,amount\n1,2.50\n2,4.25\n' >exports/orders.csv
		test "$(tidemark version)" = "$(tidemark --version)"; tidemark version
		tidemark init --source exports; tidemark refresh
		tidemark query --format csv 'select sum(amount) as total from orders'
		tidemark __complete refresh ''`, []string{"PREFIX=" + prefix}, "tidemark version "+version+"\n", "total\n6.75\n", "orders\n:4\n")
}

func complete(t *testing.T, prefix, installedAt string) {
	t.Helper()
	works(t, prefix, "v1.2.3-rc1")
	run(t, prefix, "gzip -dc share/man/man1/tidemark.1.gz share/man/man1/tidemark-refresh.1.gz", nil, "Tidemark v1.2.3-rc1", "--dry-run")
	run(t, prefix, "bash -n share/bash-completion/completions/tidemark; cat share/zsh/*/_tidemark share/fish/*/tidemark.fish", nil, "#compdef tidemark", "complete -c tidemark")
	run(t, prefix, "cat lib/systemd/system/tidemark.service", nil, "ExecStart="+installedAt+"/bin/tidemark serve")
	run(t, prefix, "cd share/doc/tidemark; cat LICENSE NOTICES docs/tidemark.schema.json", nil, "Apache License", "DuckDB Foundation", "Mozilla Public License", "The Go Authors")
}

func TestPackages(t *testing.T) {
	dist := t.TempDir()
	// Without -trimpath, the packages that the tests have compiled serve again.
	run(t, "..", `make dist DIST="$OUT" DIST_FLAGS= VERSION=v1.2.3-rc1`, []string{"OUT=" + dist})
	t.Run("archive", func(t *testing.T) {
		run(t, dist, "mkdir local; tar -xzf tidemark-1.2.3-rc1-*.tar.gz --strip-components=1 -C local", nil)
		complete(t, filepath.Join(dist, "local"), "/usr/local")
	})
	t.Run("deb", func(t *testing.T) {
		if _, err := exec.LookPath("dpkg-shlibdeps"); err != nil && os.Getenv("CI") == "" {
			t.Skip("needs Debian's package dpkg-dev")
		}
		run(t, dist, "dpkg-deb --extract *.deb root; dpkg-deb --field *.deb", nil, "Version: 1.2.3~rc1\n", "libstdc++6")
		complete(t, filepath.Join(dist, "root", "usr"), "/usr")
	})
}

func TestGoInstallFromAClone(t *testing.T) {
	if _, err := os.Stat("../.git"); err != nil || os.Getenv("CI") == "" {
		t.Skip("compiles the last commit anew; runs in a git checkout with CI set")
	}
	prefix := t.TempDir()
	run(t, "..", `git clone -q --depth 1 --no-tags "file://$PWD" "$PREFIX/clone"; cd "$PREFIX/clone"; git tag v1.2.3
		GOBIN=$PREFIX/bin go install -buildvcs=auto ./cmd/tidemark; cd ..; rm -rf clone`, []string{"PREFIX=" + prefix})
	works(t, prefix, "v1.2.3")
}
