package harness

import (
	"os"
	"os/exec"
	"path/filepath"

	"tidemark/internal/backends"
	"tidemark/internal/cli"
	"tidemark/internal/duckdb"
	"tidemark/internal/sqltext"
)

// asTidemark, in the environment, makes a test binary run as the command,
// which saves linking DuckDB a second time.
const asTidemark = "TIDEMARK_TEST_AS_COMMAND"

// BecomeCommand must come first in the TestMain of a package that uses Command.
func BecomeCommand() {
	if os.Getenv(asTidemark) != "" {
		os.Exit(cli.RunProcess(backends.All()))
	}
}

// Command prepares a command on the project as a process of its own, for a test to signal or limit.
func (p *Project) Command(args ...string) *exec.Cmd {
	self, err := os.Executable()
	p.Must(err)
	command := exec.CommandContext(p.Context(), self, append([]string{"--project", p.Dir}, args...)...)
	command.Env = append(os.Environ(), asTidemark+"=1")
	return command
}

// Shell prepares a shell command in the project's folder, with tidemark on its PATH.
func (p *Project) Shell(line string) *exec.Cmd {
	self := p.Command()
	bin := p.TempDir()
	p.Must(os.Symlink(self.Path, filepath.Join(bin, "tidemark")))
	command := exec.CommandContext(p.Context(), "sh", "-c", line)
	command.Dir, command.Env = p.Dir, append(self.Env, "PATH="+bin+string(os.PathListSeparator)+os.Getenv("PATH"))
	return command
}

// Tamper changes the mart behind Tidemark's back, as a user with DuckDB could.
func (p *Project) Tamper(sql string) {
	p.Helper()
	db, err := duckdb.Open(nil)
	p.Must(err)
	defer db.Close()
	conn, err := db.Connect()
	p.Must(err)
	defer conn.Close()
	_, err = conn.Exec(p.Context(), "ATTACH "+sqltext.String(p.Path("mart.duckdb"))+" AS mart; USE mart; "+sql)
	p.Must(err)
}
