//go:build unix

package e2e

import (
	"bufio"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"tidemark/internal/testkit/harness"
)

func asJSON(key, value string, more ...string) string {
	text, _ := json.Marshal(value)
	return `{"` + key + `": ` + string(text) + strings.Join(more, "") + "}"
}

func TestSQLOverHTTPOnlyReadsTheMart(t *testing.T) {
	p := newOneTable(t, "key: [id]")
	p.Refresh()
	s := p.Serve()
	file, written := p.Path("t.csv"), p.Path("written.csv")
	for _, sql := range []string{
		"delete from t", "select 1; drop table t", "with d as (delete from t returning *) from d", "set threads = 1", "copy t to '" + written + "'", "attach '" + written + "'",
		"from '" + file + "'", "from read_csv('" + file + "')", "select (select content from read_text('" + file + "'))", "summarize '" + file + "'", "describe '" + file + "'",
		`from "` + strings.TrimSuffix(file, ".csv") + `".csv`, `with "` + file + `" as (from "` + file + `") from "` + file + `"`, "from glob('*')",
		`with "` + file + `" as (select 1) from "` + strings.TrimSuffix(file, ".csv") + `".csv`, `with "` + file + `" as (select 1) from (summarize "` + file + `")`,
		`with "pg_settİngs" as (select 1) from pg_settings`,
		"from query('from t')",
		"select json_serialize_plan('from t')", "from enable_logging()", "select setseed(1)", "from checkpoint()", "from duckdb_settings()", "from t, lateral (from sniff_csv('" + file + "'))",
	} {
		if answer := s.Answers("POST /api/v1/query", asJSON("sql", sql), 422); strings.Contains(answer, `"rows"`) {
			t.Errorf("%s gave %s", sql, answer)
		}
	}
	for _, sql := range []string{"from t", "show tables", "describe t", "summarize t", "from _tidemark.batches", "from information_schema.tables", "with x as (from range(2)) select now() from x"} {
		s.Answers("POST /api/v1/query", asJSON("sql", sql), 200, `"rows":[[`)
	}
	for _, where := range []string{"true); drop table t; --", "id in (from '" + file + "')", "id = 1) or (true", "pg_read_file('x') = ''", "true union select 2", "v = 'a\\'"} {
		s.Answers("POST /api/v1/refresh?wait=true", asJSON("where", where, `, "names": ["t"]`), 200, `"failed"`, `"problems"`)
	}
	if _, err := os.Stat(written); err == nil {
		t.Error("a file was written")
	}
	p.Expect("from t", "1|a", "2|b")
}

func TestLimitsGiveQuickRefusals(t *testing.T) {
	p := newOneTable(t, "")
	s := p.Serve("--max-rows", "10", "--query-time", "1s")
	const endless = "select max(hash(range)) from range(1000000000000)"
	s.Answers("POST /api/v1/query", asJSON("sql", strings.Repeat(" ", 2<<20)), 413, "1 MiB")
	s.Answers("POST /api/v1/query", asJSON("sql", "from range(1000000000000)"), 422, "limit of 10 rows")
	s.Answers("POST /api/v1/query", asJSON("sql", "select "+strings.Repeat("( /**/ ", 10_000)), 422, "100 brackets")
	for _, sign := range []string{"(\u00a0", "(\u200b", "-/**/"} {
		s.Answers("POST /api/v1/query", asJSON("sql", "select "+strings.Repeat(sign, 101)), 422, "100 brackets")
	}
	s.Answers("POST /api/v1/refresh", `{} {"names": ["t"]}`, 400, "more follows")
	if rows := p.Rows("from range(11)"); len(rows) != 11 {
		t.Error("the command line has a limit")
	}
	var refused, timedOut atomic.Int64
	var requests sync.WaitGroup
	for range 40 {
		requests.Go(func() {
			if status, answer := s.Request("POST /api/v1/query", asJSON("sql", endless)); status == 429 {
				refused.Add(1)
			} else if strings.Contains(answer, "limit of 1s") {
				timedOut.Add(1)
			}
		})
	}
	if requests.Wait(); refused.Load() == 0 || refused.Load()+timedOut.Load() != 40 {
		t.Errorf("%d were refused, and %d timed out", refused.Load(), timedOut.Load())
	}
}

func TestOtherSitesAndHostsAreRefused(t *testing.T) {
	p := newOneTable(t, "")
	s := p.Serve("--allow-host", "mart.example")
	for _, c := range []struct {
		route, header, value string
		want                 int
	}{
		{"GET /api/v1/overview", "Host", "elsewhere.example", 403}, {"GET /api/v1/overview", "Host", "MART.example:1", 200}, {"GET /", "Host", "localhost", 200},
		{"POST /api/v1/refresh", "Origin", "https://elsewhere.example", 403}, {"GET /api/v1/overview", "Sec-Fetch-Site", "same-site", 403},
		{"GET /", "Authorization", "", 401}, {"GET /signin?token=wrong", "Authorization", "", 401},
	} {
		if got, _ := s.Request(c.route, "", c.header, c.value); got != c.want {
			t.Errorf("%+v gave %d", c, got)
		}
	}
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, s.SignIn, nil)
	p.Must(err)
	response, err := http.DefaultTransport.RoundTrip(request)
	p.Must(err)
	defer response.Body.Close()
	cookie := response.Cookies()[0]
	if got, _ := s.Request("GET /api/v1/overview", "", "Authorization", "", "Cookie", cookie.Name+"="+cookie.Value); got != 200 || !cookie.HttpOnly || strings.Contains(s.SignIn, s.Token) {
		t.Errorf("the link gave %v, and that %d", cookie, got)
	}
	for _, name := range []string{"token", "read-token", "server"} {
		if info, err := os.Stat(p.Path("mart.duckdb." + name)); err != nil || info.Mode().Perm() != 0o600 {
			t.Errorf("%s: %v, %v", name, info, err)
		}
	}
}

func TestServeOverTLSEndsCleanlyOnSIGTERM(t *testing.T) {
	p := newOneTable(t, "")
	borrowed := httptest.NewTLSServer(nil) // for its certificate, and a client that trusts it
	defer borrowed.Close()
	key, err := x509.MarshalPKCS8PrivateKey(borrowed.TLS.Certificates[0].PrivateKey)
	p.Must(err)
	p.Write("key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	p.Write("cert.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: borrowed.Certificate().Raw})))
	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM} {
		command := p.Command("serve", "--listen", "127.0.0.1:0", "--tls-cert", p.Path("cert.pem"), "--tls-key", p.Path("key.pem"))
		command.Env = append(command.Env, "TIDEMARK_TOKEN=from-the-environment")
		output, err := command.StdoutPipe()
		p.Must(err)
		p.Must(command.Start())
		line, err := bufio.NewReader(output).ReadString('\n')
		p.Must(err)
		request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, strings.TrimSpace(line[strings.Index(line, "https://"):])+"/api/v1/refresh?wait=true", nil)
		p.Must(err)
		request.Header.Set("Authorization", "Bearer from-the-environment")
		response, err := borrowed.Client().Do(request)
		p.Must(err)
		p.Must(response.Body.Close())
		harness.Contains(t, p.OK("query", "select count(*) from t"), "2")
		p.Must(command.Process.Signal(signal))
		if err := command.Wait(); (err == nil) != (signal == syscall.SIGTERM) {
			t.Errorf("%v: %v", signal, err)
		}
		p.Refresh() // also past what a killed server left
	}
}

func TestClientThatStopsReadingIsDropped(t *testing.T) {
	p := newOneTable(t, "")
	s := p.Serve("--query-time", "500ms")
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, s.URL+"/api/v1/query", strings.NewReader(asJSON("sql", "select repeat('x', 30000000)")))
	p.Must(err)
	request.Header = http.Header{"Authorization": {"Bearer " + s.Token}, "Accept": {"application/x-ndjson"}}
	response, err := http.DefaultClient.Do(request)
	p.Must(err)
	defer response.Body.Close()
	time.Sleep(2 * time.Second)
	if rest, _ := io.ReadAll(response.Body); len(rest) > 30_000_000 {
		t.Error("the server waited for the client")
	}
}
