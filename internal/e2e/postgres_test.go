package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"tidemark/internal/testkit/harness"
	"tidemark/internal/testkit/pgtest"
)

type pgProject = sqlProject[*pgtest.Database]

var pgOn = sqlOn[*pgtest.Database]

// newPG runs setup in a new database, and defines tables, each given as `name: {settings}`.
func newPG(t *testing.T, setup string, tables ...string) pgProject {
	t.Helper()
	t.Parallel()
	return pgOn(t, pgtest.New(t), setup, tables...)
}

// loadChinook fills a database with the public sample.
func loadChinook(t *testing.T, db *pgtest.Database) {
	folder := harness.SharedData(t, "chinook")
	for name, key := range map[string]string{"Album": "", "Artist": "", "Customer": "", "Employee": "", "Genre": "", "Invoice": "",
		"InvoiceLine": "", "MediaType": "", "Playlist": "", "Track": "", "PlaylistTrack": `"PlaylistId", "TrackId"`} {
		data, err := os.ReadFile(filepath.Join(folder, name+".csv"))
		if err != nil {
			t.Fatal(err)
		}
		header, _, _ := strings.Cut(string(data), "\n")
		var columns string
		for column := range strings.SplitSeq(header, ",") {
			kind := "varchar(220)"
			switch {
			case strings.HasSuffix(column, "Id"), column == "Quantity":
				kind = "int"
			case strings.HasSuffix(column, "Date"):
				kind = "timestamp"
			case column == "Total", column == "UnitPrice":
				kind = "numeric(10,2)"
			}
			columns += fmt.Sprintf("%q %s, ", column, kind)
		}
		if key == "" {
			key = `"` + name + `Id"`
		}
		db.Exec(fmt.Sprintf("create table %q (%s primary key (%s))", name, columns, key))
		db.CopyFrom(fmt.Sprintf("copy %q from stdin (format csv, header)", name), strings.NewReader(string(data)))
	}
}

func TestPostgresChinook(t *testing.T) {
	db := pgtest.New(t)
	loadChinook(t, db)
	p := pgProject{harness.New(t, ""), db}
	p.OK("init", "--source", db.URL())
	written := p.Read("tidemark.yaml")
	_, variable, _ := strings.Cut(written, db.Reader+":${")
	variable, _, _ = strings.Cut(variable, "}")
	if variable == "" || strings.Contains(written, pgtest.Password) {
		t.Fatalf("the password must be a variable:\n%s", written)
	}
	t.Setenv(variable, pgtest.Password)
	p.OK("check")
	if loads := p.Refresh(); len(loads) != 11 {
		t.Fatalf("loaded %d tables", len(loads))
	}
	p.Expect(`select sum(Total), min(InvoiceDate)::date, max(InvoiceDate)::date, count(*),
		(select sum(UnitPrice * Quantity) from InvoiceLine), (select count(*) from Track where Composer is null),
		(select count(*) from PlaylistTrack) from Invoice`, "2328.60|2021-01-01|2025-12-22|412|2328.60|977|8715")
	p.equals(`"Customer"`, "Customer")

	loads := p.step(`update "Track" set "Composer" = 'x' where "TrackId" = 2; delete from "PlaylistTrack" where "TrackId" = 1`)
	p.Counts(loads["Track"], 0, 1, 0)
	p.Counts(loads["PlaylistTrack"], 0, 0, 3)
	for _, load := range p.Refresh() {
		p.read(load, "xmin", 0)
	}
}

func TestPostgresInitProposesWhatCanBeRead(t *testing.T) {
	t.Parallel()
	db := pgtest.New(t)
	db.Exec(`create table plain as select 1 as id; create view seen as select * from plain;
		create schema "Other Side"; create table "Other Side"."a.b" as select 2 as id; create table "Other Side".plain as select 3 as id;
		create table parted (id int) partition by range (id); create table leaf partition of parted default;
		create table parent (id int primary key); create table heir () inherits (parent); insert into parent values (1); insert into heir values (1);
		create materialized view unfilled as select 1 with no data;
		create table secret (id int); create table partly as select 1 as id, 2 as pay;
		revoke all on secret, partly from ` + db.Reader + `; grant select (id) on partly to ` + db.Reader)
	p := pgProject{harness.New(t, ""), db}
	passwords := filepath.Join(t.TempDir(), "pgpass")
	p.Must(os.WriteFile(passwords, []byte("*:*:*:*:"+pgtest.Password+"\n"), 0o600))
	p.OK("init", "--source", strings.Replace(db.URL(), ":"+pgtest.Password, "", 1)+"&passfile="+passwords)
	if loads := p.Refresh(); len(loads) != 8 {
		t.Fatalf("loaded %v", loads)
	}
	p.Expect("from partly", "1")
	p.Expect("from parent", "1", "1")
}

func TestPostgresNamesAndQueries(t *testing.T) {
	p := newPG(t, `create schema "Sales"; create table "Sales"."Order ""Lines"" 100%" ("Id" int primary key, "select" text, "50%d's" numeric);
		insert into "Sales"."Order ""Lines"" 100%" values (1, 'a', 1.5); create table "Mixed" as select 1 as id, 2 as other;
		create table twin as select 1 as id; create table "TWIN" as select 2 as id`,
		`odd: {from: 'pg.sales."order ""lines"" 100%"', mode: upsert, cursor: "50%d's"}`, `mixed: {from: pg.mixed, columns: [ID]}`, `twin: {from: pg.TWIN}`,
		`closed: {source: pg, query: "select id from twin; -- done"}`, `commented: {source: pg, query: "select ';--' as a -- it;s"}`,
		`cte: {source: pg, query: "with x as (select * from \"Sales\".\"Order \"\"Lines\"\" 100%\") table x ; /* a */ ;\n"}`)
	for range 2 {
		p.Refresh()
		p.Expect("from odd union all from cte", "1|a|1.5", "1|a|1.5")
		p.Expect("from mixed, twin, closed, commented", "1|2|1|;--")
	}
}

// Two tables that one transaction keeps in balance balance in the mart, however busy the source.
func TestPostgresTablesShareOneSnapshot(t *testing.T) {
	p := newPG(t, `create table a (id int primary key, n int); create table b (n int);
		insert into a select g, 0 from generate_series(1, 100) g; insert into b values (0)`,
		"a: {from: pg.a}", "b: {from: pg.b}", "q: {source: pg, query: select n from b}")
	writer, stop, stopped := p.db.Session(), make(chan struct{}), make(chan error)
	go func() {
		var err error
		for i := 0; err == nil; i++ {
			select {
			case <-stop:
				close(stopped)
				return
			default:
				err = writer.Conn.Exec(t.Context(), fmt.Sprintf("update a set n = n + 1 where id = %d; update b set n = n + 1", i%100+1)).Close()
			}
		}
		stopped <- err
	}()
	defer func() { close(stop); p.Must(<-stopped) }()
	for range 4 {
		p.Refresh()
		p.Expect("select (select sum(n) from a) = b.n, b.n = q.n from b, q", "true|true")
	}
}

// A table of many blocks is read by several connections, in ranges.
func TestPostgresLargeTables(t *testing.T) {
	p := newPG(t, `create table t (id int primary key, n numeric, pad text) with (fillfactor = 10);
		create table parted (id int primary key, n numeric, pad text) partition by range (id);
		create table low partition of parted for values from (minvalue) to (9000) with (fillfactor = 10);
		create table high partition of parted default with (fillfactor = 10);
		insert into t select g, g, md5(g::text) from generate_series(1, 30000) g; update t set n = 0.125 where id = 29999;
		insert into parted table t`,
		"t: {from: pg.t}", "parted: {from: pg.parted}", "bag: {from: pg.t, key: []}", "log: {from: pg.t, key: [], mode: append}", "declared: {from: pg.t, key: [pad]}")
	p.db.Exec("revoke all on low, high from " + p.db.Reader)
	same := func() {
		t.Helper()
		const digest = "select count(*), sum(n), md5(string_agg(id || pad, '' order by id)) from "
		want := harness.Lines(p.db.Rows(digest + "t"))
		for _, name := range []string{"t", "parted", "bag", "declared"} {
			p.Expect(digest+name, want...)
		}
	}
	p.Refresh()
	same()
	change := "update %[1]s set pad = pad || 'x' where id %% 1000 = 0; delete from %[1]s where id %% 3000 = 7; insert into %[1]s values (-1, 1, 'new');"
	loads := p.step(fmt.Sprintf(change, "t") + fmt.Sprintf(change, "parted"))
	same()
	for _, name := range []string{"t", "parted", "bag", "log"} {
		p.read(loads[name], "xmin", 31)
	}
	p.read(loads["declared"], "fingerprint", 2000)
	p.Counts(loads["parted"], 1, 30, 10)

	p.db.Exec("alter role " + p.db.Reader + " connection limit 1")
	p.step("update t set n = n + 1; update parted set n = n + 1")
	same()
}
