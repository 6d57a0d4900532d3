package e2e

import (
	"compress/gzip"
	"database/sql"
	"io"
	"os"
	"strings"
	"testing"

	"tidemark/internal/engine"
	"tidemark/internal/mart"
	"tidemark/internal/testkit/harness"
)

// firstFormat unpacks a project whose mart the first release wrote; its write.sh tells what it holds.
func firstFormat(t *testing.T) *harness.Project {
	p := harness.New(t, "")
	p.Must(os.CopyFS(p.Dir, os.DirFS("testdata/format1")))
	for _, name := range []string{"mart.duckdb", "shop.db"} {
		unpacked, err := gzip.NewReader(strings.NewReader(p.Read(name + ".gz")))
		p.Must(err)
		content, err := io.ReadAll(unpacked)
		p.Must(err)
		p.Write(name, string(content))
	}
	return p
}

func TestFirstFormatOpensWhole(t *testing.T) {
	t.Parallel()
	p := firstFormat(t)
	for _, part := range strings.Split(p.Read("contents.txt"), "== ")[1:] {
		query, want, _ := strings.Cut(part, "\n")
		if got := p.OK("query", "--format", "csv", query); got != want {
			t.Errorf("%s\ngot:\n%swant:\n%s", query, got, want)
		}
	}
	harness.Contains(t, p.OK("archive", "list", "--format", "csv"), `orders,"{""id"":60}"`, `fact_sales,"{""id"":60}"`)
	if log := harness.JSON[[]mart.Record](p, "log"); len(log) != 2 || len(log[1].Objects) != 8 || len(log[1].Objects[0].Steps) == 0 {
		t.Errorf("the log is %+v", log)
	}
	for name, status := range p.Status() {
		if (status == engine.Fresh) == (name == "lagging") {
			t.Errorf("%s is %s", name, status)
		}
	}
	p.OK("verify")
}

func TestFirstFormatRefreshesIncrementally(t *testing.T) {
	t.Parallel()
	for _, restored := range []bool{false, true} {
		p := firstFormat(t)
		if restored {
			p.OK("backup", p.Path("backup.duckdb"))
			restore(p, "backup.duckdb")
		}
		shop, err := sql.Open("sqlite3", p.Path("shop.db"))
		p.Must(err)
		_, err = shop.Exec(`update customers set country = 'DK', updated_at = '2026-03-01 12:00:00' where id = 3;
			insert into orders values (61, 2, '2026-03-05', 'nib', 10)`)
		p.Must(err)
		p.Must(shop.Close())
		p.Append("clicks.csv", "pen,home\n")

		loads := p.Refresh()
		for name, method := range map[string]string{
			"customers": "trigger", "orders": "fingerprint", "prices": "unchanged", "clicks": "tail",
			"dim_customer": "incremental", "fact_sales": "incremental", "lagging": "incremental", "revenue": "incremental",
		} {
			if loads[name].Method != method {
				t.Errorf("%s was refreshed by %s, want %s: %s", name, loads[name].Method, method, loads[name].Reason)
			}
		}
		p.Counts(loads["orders"], 1, 0, 0)
		p.Counts(loads["lagging"], 1, 2, 0) // the updates waited in the journal
		p.Expect("select surrogate_key, country, valid_to from dim_customer where customer_id = 3",
			"3|NO|2026-02-01 09:30:00", "4|SE|2026-03-01 12:00:00", "5|DK|NULL")
		p.Expect("select amount from fact_sales where id = 61", "4.00") // at a price that only the mart has kept
		p.Expect("from clicks", "pen|home", "pen|home", "ink|search", "pen|home")
		p.OK("verify")
	}
}

func TestNewerFormatIsRefusedAndLeftAlone(t *testing.T) {
	t.Parallel()
	for _, layout := range []string{"", "ALTER TABLE _tidemark.mart DROP COLUMN staging; DROP TABLE _tidemark.batches"} {
		p := firstFormat(t)
		p.Tamper("UPDATE _tidemark.mart SET format_version = 999; " + layout)
		before := p.Read("mart.duckdb")
		for _, command := range [][]string{{"refresh"}, {"status"}, {"query", "from orders"}, {"backup", p.Path("copy.duckdb")}, {"serve", "--listen", "127.0.0.1:0"}} {
			p.Run(command...).Fails(t, 1, "has format version 999", "upgrade Tidemark")
		}
		if p.Read("mart.duckdb") != before {
			t.Error("the file was changed")
		}
	}
}

// restore puts a backup in the mart's place, as docs/backup.md says.
func restore(p *harness.Project, backup string) {
	p.Must(os.RemoveAll(p.Path("mart.duckdb.wal")))
	p.Write("mart.duckdb", p.Read(backup))
}
