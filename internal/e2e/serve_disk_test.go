//go:build linux

package e2e

import (
	"os"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

// DuckDB gives up a file whose checkpoint has failed, until it is opened again.
func TestServerGetsOverAFullDisk(t *testing.T) {
	p := newOneTable(t, "}\nentities:\n  big: {sql: \"select id, range, repeat(sha256(id || ' ' || range), 5) as pad from t, range(60000)\"")
	p.Refresh()
	info, err := os.Stat(p.Path("mart.duckdb"))
	p.Must(err)
	server := p.Command("serve", "--listen", "127.0.0.1:0")
	p.Must(server.Start())
	defer func() { _ = server.Process.Kill(); _ = server.Wait() }()
	p.Eventually("the server is up", func() bool { _, err := os.Stat(p.Path("mart.duckdb.server")); return err == nil })
	limit := func(size uint64) {
		p.Must(unix.Prlimit(server.Process.Pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: size, Max: unix.RLIM_INFINITY}, nil))
	}
	limit(max(uint64(info.Size()), 24<<20)) // the write-ahead log has room for the change, and the file has none
	rows := 2
	for full := false; !full && rows < 9; {
		rows++
		p.Append("t.csv", strconv.Itoa(rows)+",c\n")
		full = strings.Contains(p.Run("refresh").Stderr, "disk that holds the mart is full")
	}
	p.Run("refresh", "--full").Fails(t, 1, "disk that holds the mart is full")
	limit(unix.RLIM_INFINITY)
	p.Refresh()
	p.Expect("select count(*) // 60000, count(distinct (id, range)) % 60000 from big", strconv.Itoa(rows)+"|0")
	expectVerdicts(p, "", 0)
}
