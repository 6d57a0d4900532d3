package console_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"tidemark/internal/testkit/harness"
	"tidemark/internal/testkit/pgtest"
)

const worldProject = `tables:
  country: {file: country.csv, mode: static}
  year: {file: year.csv, mode: append, cursor: INCR_ID, comment: "#"%[1]s}
  population: {file: population.csv, mode: append, cursor: INCR_ID, comment: "#"%[1]s}
%s
cubes:
  world:
    from: population
    dimensions:
      time: {from: year, join: [YEAR], levels: [YEAR]}
      geography: {from: country, join: [COUNTRY], levels: [CONTINENT, COUNTRY]}
    measures: {people: sum(POPULATION)}
`

// world writes the files, with the lines of 2010 behind a mark.
func world(p *harness.Project, mark string) {
	p.Write("country.csv", "CONTINENT,COUNTRY\nAmerica,USA\nEurope,France\n")
	p.Write("year.csv", fmt.Sprintf("INCR_ID, YEAR\n1,       2000\n%s2,       2010\n", mark))
	p.Write("population.csv", fmt.Sprintf("INCR_ID, YEAR, COUNTRY, POPULATION\n1,       2000, USA ,    282\n2,       2000, France,  59\n%[1]s3,       2010, USA ,    309\n%[1]s4,       2010, France,  62\n", mark))
}

func TestACubeFollowsItsFiles(t *testing.T) {
	p := harness.New(t, fmt.Sprintf(worldProject, "", ""))
	world(p, "#")
	b := open(t, p)
	b.sees("4 Unusable")
	b.click("Cubes")
	b.sees("has not been built")
	b.click("Overview", "Refresh all")
	b.told("Refresh is done")
	b.sees("4 Fresh")
	b.click("Cubes")
	b.rows("2000 341", "Total 341")

	world(p, "")
	b.click("Overview", "Check sources")
	b.sees("3 Stale", "waiting at the source: 2 inserted")
	b.click("Lineage")
	b.until(`all('.node.warn').length === 3 && all('.node.good').length === 1 && all('.edge').length === 6`)
	b.click("Cubes", "Refresh")
	b.rows("2000 341", "2010 371", "Total 712")

	b.fill("by", "CONTINENT")
	b.rows("2000 America 282", "2000 Europe 59", "2000 Total 341", "2010 America 309", "2010 Europe 62", "2010 Total 371", "Total 712")
	b.fill("pivot", "YEAR")
	b.rows("America 282 309 591", "Europe 59 62 121", "Total 341 371 712")
	b.until(`all('.chart rect').length === 4`)
	b.download("Download CSV", "world.csv", `"CONTINENT","2000","2010","Total","_total"`+"\r\n\"America\",282,309,591,0\r\n\"Europe\",59,62,121,0\r\n,341,371,712,1\r\n")
	b.click("Europe")
	b.rows("France 59 62 121", "Total 59 62 121")
	b.click("62")
	b.rows("4 2010 France 62")
	b.click("Close", "Remove CONTINENT: Europe")
	b.rows("America 282 309 591", "Europe 59 62 121", "Total 341 371 712")
	b.click("Add…", "2010", "Apply")
	b.rows("America 309 309", "Europe 62 62", "Total 371 371")

	b.click("Log", "#2")
	b.sees("refresh world", "by console", "2 inserted", "read")
	b.click("Remove from the log…", "Remove")
	b.told("1 batch removed")
	b.until(`all('tbody tr').map(words).join().match(/^#1 [^#]*$/)`)
}

func TestAGateHoldsACubeBackUntilItMoves(t *testing.T) {
	definition := fmt.Sprintf(worldProject, ", gates: [trigger]", "  trigger: {file: trigger.csv, cursor: INCR_ID}")
	p := harness.New(t, definition)
	world(p, "#")
	p.Write("trigger.csv", "INCR_ID\n1\n")
	b := open(t, p)
	b.click("world", "Activate")
	b.told("Activation of world is done")
	b.click("Explore")
	b.rows("2000 341", "Total 341")

	world(p, "")
	b.click("Refresh")
	b.told("No changes")
	b.rows("2000 341", "Total 341")
	p.Write("trigger.csv", "INCR_ID\n2\n")
	b.click("Refresh")
	b.rows("2000 341", "2010 371", "Total 712")

	p.Define(definition + "groups:\n  often: {refresh: [world], every: 1s}\n")
	b.click("Schedules")
	b.sees("often every 1s", "Run now")
	b.click("Cubes")
	p.Append("year.csv", "3,       2020\n")
	p.Append("population.csv", "5,       2020, USA ,    331\n")
	p.Write("trigger.csv", "INCR_ID\n3\n")
	b.rows("2000 341", "2010 371", "2020 331", "Total 1,043")
}

func TestActionsOnAnObject(t *testing.T) {
	p := harness.New(t, "tables:\n  t: {file: t.csv, key: [id], mode: upsert, notes: From the tills}\n  u: {file: t.csv, key: [id]}\npublish:\n  lake: {to: out/, format: csv, objects: [u]}\n")
	p.Write("t.csv", "id,v\n1,a\n2,b\n3,c\n")
	p.OK("refresh", "u")
	p.Tamper("UPDATE u SET v = 'wrong' WHERE id = 1")
	b := open(t, p)
	b.click("u", "Verify")
	b.sees("Different rows 1")
	b.confirm("Repair")
	b.told("u is repaired")
	b.click("Rebuild…", "Rebuild")
	b.told("Rebuild of u is done")
	b.click("Overview", "lake", "Rebuild…", "Rebuild")
	b.told("Rebuild of lake is done")
	b.sees("lake Fresh")
	b.click("Check sources")
	b.told("Nothing is waiting")

	b.click("Overview", "t", "Backfill…")
	b.fill("by", "id", "step", "2")
	b.confirm("Start")
	b.rows("1 a", "2 b", "3 c")
	b.sees("Active Yes", "Follows deletes No", "Key id", "From the tills", "Rows per run", "Seconds per run", "Next refresh:")

	p.Write("t.csv", "id,v\n1,a\n1,b\n")
	b.click("Refresh")
	b.told("Refresh of t failed")
	b.sees("The last run failed")
	b.click("Reset…", "Reset")
	b.until(`!words(document.body).includes('The last run failed')`)

	p.Write("t.csv", "id,v\n1,a\n")
	b.click("Prune…", "Cancel")
	p.Expect("select count(*) from t", "3")
	b.click("Prune…", "Prune")
	b.rows("1 a")

	b.click("Deleted rows")
	b.sees("t 2 Show keys", `{"id":3}`)
	b.click("Clear…")
	b.fill("before", "2001-01-01")
	b.confirm("Clear")
	b.told("0 keys cleared")
	b.click("Clear all…", "Clear")
	b.sees("The archive is empty")
}

func TestALoadIsWatchedAndCancelled(t *testing.T) {
	b := open(t, harness.New(t, "sources: {db: '"+pgtest.New(t).URL()+`'}
tables:
  slow: {source: db, query: "select n, pg_sleep(case when n % 20000 = 0 then 0.2 else 0 end)::text as pause from (select generate_series(1, 20000000) as n) numbers"}
`))
	b.click("Refresh all")
	b.sees("Refresh: all objects")
	b.until(`all('tbody .progress').some(e => /[\d,]+ rows/.test(words(e)))`)
	b.click("Cancel")
	b.told("Refresh was cancelled")
	b.until(`!all('progress').length`)
	b.sees("slow Unusable")
}

func TestDataStaysText(t *testing.T) {
	const markup, name = `<img src=x onerror=faults.push(1)>`, `<b>"it's" #1?`
	p := harness.New(t, fmt.Sprintf(`tables:
  %[1]q: {file: t.csv, key: [label], notes: %[2]q, types: {amount: "decimal(30,2)"}}
cubes:
  c: {from: %[1]q, dimensions: {what: [label]}, measures: {amount: sum(amount)}}
`, name, markup))
	p.Write("t.csv", "label,amount\n"+markup+",9007199254740993.10\n=1+1,-2.00\n\"@a,\"\"b\"\"\",1.00\n")
	p.OK("refresh")
	b := open(t, p)
	inert := func(texts ...string) {
		t.Helper()
		b.sees(texts...)
		b.until(`!document.querySelector('main img, main b, dialog img, dialog b')`)
	}
	b.click(name)
	inert(name, "Notes "+markup, markup+" 9007199254740993.10")
	b.click("Lineage")
	inert(name)
	b.click("Cubes")
	inert(markup+" 9,007,199,254,740,993.10", "Total 9,007,199,254,740,992.10")
	b.download("Download CSV", "c.csv", strings.Join([]string{`"label","amount","_total"`, `"` + markup + `",9007199254740993.10,0`, `"'=1+1",-2.00,0`, `"'@a,""b""",1.00,0`, ",9007199254740992.10,1", ""}, "\r\n"))
	b.click("1.00")
	b.rows(`@a,"b" 1.00`)
	b.click("Close", "9,007,199,254,740,993.10")
	inert("Facts behind " + markup)
}

func TestManyObjectsByKeyboardAndInTrouble(t *testing.T) {
	definition := "tables:\n"
	for i := range 500 {
		definition += fmt.Sprintf("  t%03d: {file: t.csv}\n", i)
	}
	p := harness.New(t, definition)
	p.Write("t.csv", "id\n1\n")
	b := open(t, p)
	b.until(`all('tbody tr').length === 500`)
	b.do(chromedp.KeyEvent("/" + kb.Backspace + "t499")) // chromedp types a key even where the page takes it
	b.until(`all('tbody tr').length === 1`)
	b.do(chromedp.KeyEvent(kb.Tab + kb.Tab + kb.Enter))
	b.sees("t499 Unusable", "Activate")

	b.do(chromedp.EmulateViewport(360, 700))
	for _, page := range []string{"Lineage", "Cubes", "Criteria", "Schedules", "Log", "Deleted rows", "Overview"} {
		b.click(page)
		b.until(`words(all('h1')[0]) === $[0] && !all('.loading').length && document.documentElement.scrollWidth <= 360`, page)
	}

	p.Define(definition + "  broken: {fiel: t.csv}\n")
	b.sees("The project file is broken", "tidemark.yaml:502")
	p.Define(definition)
	b.signIn(b.URL + "/signin?token=" + b.ReadToken)
	b.sees("Read-only")
	b.until(`all('button:disabled').map(words).join() === 'Refresh all'`)
	b.Stop()
	b.sees("The server cannot be reached", "t499")
}
