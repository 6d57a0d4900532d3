package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"tidemark/internal/engine"
	"tidemark/internal/schedule"
	"tidemark/internal/server"
	"tidemark/internal/testkit/harness"
)

var varying = regexp.MustCompile(`\d+\.\d{3}\b|\d{4}-\d\d-\d\d[T ][\d:.]+|_tidemark_(stage_)?\d+|/tmp/\S+/\d{3}`)

func TestCommandsGiveTheSameThroughTheServer(t *testing.T) {
	t.Parallel()
	var transcripts [2]string
	for i := range transcripts {
		p := harness.New(t, salesTables+"  e: {sql: from sales, key: [id]}\ncubes: {c: {from: e, dimensions: {place: [shop]}, measures: {amount: sum(amount)}}}\n")
		p.Write("sales.csv", "id,shop,day,amount\n1,a,2025-05-01,10\n2,,2026-05-01,20\n")
		p.Write("shops.csv", "shop,city\na,\"\"\n")
		if i == 1 {
			defer p.Serve().Stop()
		}
		run := func(commands ...string) {
			for _, command := range commands {
				transcripts[i] += varying.ReplaceAllString(fmt.Sprintf("$ %s\n%+v\n", command, p.Run(strings.Split(command, "|")...)), "_")
			}
		}
		run("check", "status", "backfill|e|--by|id|--step|1", "refresh", "refresh|nothing", "query|from shops|--format|csv", "query|select [1] as l, null as n|--json",
			"query|select nonsense", "cube|c|--by|shop|--totals", "cube|c|--by|shp", "explain|c|--by|shop", "verify", "rename|shops|stores", "drop|stores")
		p.Write("sales.csv", "id,shop,day,amount\n1,a,2025-05-01,10\n1,a,2025-05-01,11\n")
		run("refresh|sales")
		p.Write("sales.csv", "id,shop,day,amount\n1,a,2025-05-01,10\n")
		run("refresh|--dry-run", "prune|sales", "refresh|e|--where|id = 2", "archive|list|--format|csv", "archive|clear|--all", "reset|e", "status|e", "log|--failed", "log|--clear")
	}
	if transcripts[0] != transcripts[1] {
		t.Errorf("by itself:\n%s\nthrough the server:\n%s", transcripts[0], transcripts[1])
	}
}

func TestEveryRouteIsDescribedAndGuarded(t *testing.T) {
	p := newOneTable(t, "")
	s := p.Serve()
	var description struct {
		Paths map[string]map[string]struct{ Description string }
	}
	p.Must(json.Unmarshal([]byte(s.Answers("GET /api/v1/openapi.json", "", 200)), &description))
	for _, name := range strings.Fields("check refresh status explain log query cube verify backfill prune reset archive/list archive/clear rename drop capture publish jobs") {
		if description.Paths["/api/v1/"+name] == nil {
			t.Errorf("%s is not described", name)
		}
	}
	for path, methods := range description.Paths {
		for _, method := range []string{"GET", "POST", "DELETE"} {
			route := method + " " + path
			described, listed := methods[strings.ToLower(method)]
			if status, answer := s.Request(route, "[]"); path != "/healthz" && listed == (status == 405 || strings.HasPrefix(answer, "404")) {
				t.Errorf("%s is described: %v, and gives %d", route, listed, status)
			}
			if status, _ := s.Request(route, "[]", "Authorization", "Bearer wrong"); (status == 401) == (path == "/healthz") {
				t.Errorf("%s with no token gives %d", route, status)
			}
			if status, _ := s.Request(route, "[]", "Authorization", "Bearer "+s.ReadToken); listed && (status == 403) != (described.Description != "") {
				t.Errorf("%s with the read-only token gives %d", route, status)
			}
		}
	}
}

func TestJobsCanBeWatchedAndCancelled(t *testing.T) {
	p := newPG(t, pauseView+"create table t as select 1 as id", "slow: {from: pg.pause}", "t: {from: pg.t}")
	s := p.Serve()
	other := p.db.Session()
	other.Exec("select pg_advisory_lock(1)")
	var job server.Job
	p.Must(json.Unmarshal([]byte(s.Answers("POST /api/v1/refresh", `{"names": ["slow"]}`, 202, `"running"`)), &job))
	awaitSessions(p, "wait_event_type = 'Lock'", 1)

	// Neither another refresh, nor a query, nor the status waits for it.
	s.Answers("POST /api/v1/refresh?wait=true", `{"names": ["t"]}`, 200, `"succeeded"`, `"inserted":1`)
	s.Answers("GET /api/v1/query?sql=from+t", "", 200, `"rows":[[1]]`)
	if status := harness.JSON[[]engine.Status](p.Project, "status", "slow")[0]; !status.InProgress {
		t.Errorf("%+v", status)
	}
	p.Run("reset", "slow").Fails(t, 1, "a run is at work")
	s.Answers("DELETE /api/v1/jobs/"+job.ID, "", 200, `"cancelled"`)
	s.Answers("GET /api/v1/jobs", "", 200, job.ID)
	s.Answers("POST /api/v1/refresh?wait=true", `{"names": ["tt"]}`, 200, `"failed"`, `did you mean`)
	s.Answers("POST /api/v1/refresh", `{"nmes": ["t"]}`, 400, "nmes")
	s.Answers("POST /api/v1/refresh?names=t", "", 400, "JSON body")
	s.Answers("GET /metrics", "", 200, `tidemark_object_rows{kind="table",object="t"} 1`, `tidemark_rows_total{action="inserted",object="t"} 1`,
		`tidemark_object_lag_seconds{kind="table",object="t"}`, `tidemark_failures_total{object="t"} 0`, `tidemark_refresh_duration_seconds_count{object="t"} 1`)
}

func TestSchedulesFollowTheProjectFile(t *testing.T) {
	p := newOneTable(t, "}\n  other: {file: other.csv")
	p.Write("other.csv", "x\n1\n")
	notices := make(chan server.Notice, 8)
	webhook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var notice server.Notice
		_ = json.NewDecoder(r.Body).Decode(&notice)
		notices <- notice
	}))
	defer webhook.Close()
	s := p.Serve()
	holds := func(table, count string) {
		p.Eventually(table+" has "+count+" rows", func() bool {
			return p.Run("query", "select count(*) as n from "+table, "--format", "csv").Stdout == "n\n"+count+"\n"
		})
	}
	p.Append("tidemark.yaml", "webhook: "+webhook.URL+"\ngroups:\n  often: {refresh: [t, other], follow: true}\n  nightly: {verify: [t], cron: '0 2 * * *', time_zone: Asia/Tokyo}\n")
	holds("t", "2")
	var states []schedule.State
	p.Must(json.Unmarshal([]byte(s.Answers("GET /api/v1/schedules", "", 200)), &states))
	if next := states[0].NextRun.UTC(); states[0].Name != "nightly" || next.Hour() != 17 {
		t.Errorf("%+v", states)
	}

	p.Append("t.csv", "ragged\n")
	if notice := <-notices; notice.Event != "failed" || notice.Group != "often" || !strings.Contains(notice.Error, "t.csv") {
		t.Errorf("%+v", notice)
	}
	p.Append("other.csv", "2\n")
	holds("other", "2")
	p.Write("t.csv", "id,v\n1,a\n")
	if notice := <-notices; notice.Event != "recovered" {
		t.Errorf("%+v", notice)
	}

	p.Append("tidemark.yaml", "tabels: {}\n")
	s.Answers("GET /api/v1/server", "", 200, `did you mean \"tables\"`)
	p.Append("other.csv", "3\n")
	p.Eventually("the previous project has run on", func() bool {
		_, answer := s.Request("GET /api/v1/query?sql=select+count(*)+from+other", "")
		return strings.Contains(answer, "[[3]]")
	})
	harness.Contains(t, s.Printed(), "the previous one keeps running")
	if log := s.Answers("GET /api/v1/log", "", 200); strings.Count(log, `"command"`) > 12 {
		t.Errorf("idle runs fill the log: %s", log)
	}
}

func TestRenamedObjectIsNotLoadedAgainByThePreviousProject(t *testing.T) {
	p := newOneTable(t, "")
	p.Define("tables:\n  t: {file: t.csv}\ngroups:\n  g: {refresh: [t]}\n")
	p.Refresh()
	s := p.Serve()
	p.OK("rename", "t", "u")
	s.Answers("POST /api/v1/refresh?wait=true", `{"group": "g"}`, 200, `"failed"`, "renamed to u")
	p.Define("tables:\n  u: {file: t.csv}\n")
	p.Refresh()
	p.Expect("show tables", "u")
}
