//go:build unix

package e2e

import (
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"tidemark/internal/testkit/harness"
	"tidemark/internal/testkit/mysqltest"
	"tidemark/internal/testkit/pgtest"
)

// planted is in every password here, the test servers' own too.
const planted = "s3cret"

// plantedURLs are ways to give a database's URL, by name. Even misread, each leads to the test's own server.
func plantedURLs(right, awkward string) (accepted, malformed map[string]string) {
	u, _ := url.Parse(right)
	with := func(password string) string { return strings.Replace(right, pgtest.Password, password, 1) }
	option := map[bool]string{true: "&", false: "?"}[u.RawQuery != ""]
	other := func(password string) string { return strings.Replace(with(password), u.User.Username(), awkward, 1) }
	accepted = map[string]string{
		"right": right, "wrong": with(planted + "-wrong"), "option": strings.Replace(with(""), ":@", "@", 1) + option + "password=" + pgtest.Password,
		"encoded": other(url.QueryEscape(awkwardPassword)), "variable": other("${AWKWARD}"), "absent": strings.Replace(right, u.Path, "/absent", 1),
	}
	return accepted, map[string]string{
		"percent": with(planted + "%zz"), "at": with(planted + "@" + u.Host + "/" + planted + "@x"), "blank": " " + right,
		"slash":  strings.Replace(with(u.Port()+"/"+planted), u.User.Username(), u.Hostname(), 1),
		"scheme": "jdbc:" + right, "slashes": strings.Replace(right, "//", "/", 1), "bare": strings.SplitN(right, "//", 2)[1],
		"words": "host=127.0.0.1 port=" + u.Port() + " password=" + planted, "sqlite": "sqlite:" + strings.SplitN(right, ":", 2)[1],
	}
}

const awkwardPassword = planted + "@/?#%:" + planted

// watched fails the test when it is shown the password.
type watched struct{ *harness.Project }

func (w watched) shown(where, text string) {
	w.Helper()
	if at := strings.Index(text, planted); at >= 0 {
		w.Errorf("%s shows the password: %q", where, text[max(0, at-200):min(len(text), at+100)])
	}
}

func (w watched) run(commands ...string) {
	w.Helper()
	for _, command := range commands {
		for _, format := range []string{"", " --json"} {
			result := w.Run(strings.Fields(command + format)...)
			w.shown(command+format, result.Stdout+result.Stderr)
		}
	}
}

// files looks at the name of every file in the project's folder, and into all but one.
func (w watched) files(except string) {
	w.Must(filepath.WalkDir(w.Dir, func(path string, entry fs.DirEntry, err error) error {
		if w.shown("a file's name", path); err == nil && !entry.IsDir() && entry.Name() != except {
			content, _ := os.ReadFile(path)
			w.shown(entry.Name(), string(content))
		}
		return err
	}))
}

func TestPasswordsAppearNowhere(t *testing.T) {
	t.Setenv("AWKWARD", awkwardPassword)
	pg, my := pgtest.New(t), mysqltest.New(t)
	const setup = "create table t (id int primary key, v varchar(99)); insert into t values (1, 'a'); "
	pg.Exec(fmt.Sprintf(setup+"grant create on schema public to %s; create role awkward login password '%s' in role %[1]s", pg.Reader, awkwardPassword))
	my.Exec(fmt.Sprintf(setup+"create user awkward identified by '%s'; grant all on %s.* to awkward", awkwardPassword, my.Name))
	var told sync.Map
	webhook := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var notice strings.Builder
		r.URL = &url.URL{}
		r.Header.Del("Authorization")
		_ = r.Write(&notice)
		told.Store(notice.String(), nil)
		w.WriteHeader(http.StatusTeapot)
	}))
	defer webhook.Close()

	sources, tables, outputs, names := "", "", "", []string{"limited", "mistyped", "queried", "computed"}
	for kind, right := range map[string]string{"pg": pg.URL(), "my": my.URL()} {
		accepted, malformed := plantedURLs(right, "awkward")
		for name, url := range accepted {
			name = kind + "_" + name
			sources += fmt.Sprintf("  %s: %q\n", name, url)
			tables += fmt.Sprintf("  %s: {from: %[1]s.t}\n  %[1]s_captured: {from: %[1]s.t, capture: log}\n", name)
			outputs += fmt.Sprintf("  to_%s: {to: %q, objects: [%s]}\n", name, url, map[bool]string{true: "limited", false: "computed"}[strings.HasSuffix(name, "variable")])
			names = append(names, name)
			fresh := watched{harness.New(t, "")}
			fresh.run("init --source " + url)
			fresh.files("")
		}
		for _, url := range malformed {
			for _, project := range []string{"sources: {s: %q}\ntables: {t: {from: s.t}}", "entities: {t: {sql: select 1 as n}}\npublish: {o: {to: %q, objects: [t]}}"} {
				p := watched{harness.New(t, fmt.Sprintf(project, url))}
				p.run("check", "refresh", "status", "log")
				p.files("tidemark.yaml")
			}
			p := watched{harness.New(t, "")}
			p.shown("init", fmt.Sprint(p.Run("init", "--source", url)))
			p.files("")
		}
		for _, misplaced := range []string{"tables: {t: {file: %q}}", "tables: {t: {from: %q}}", "mart: %q", "sources: %q", "sources: [%q]", "sources: {s: {url: %q}}", "%s", "sources:\n  - %s\n s: 1"} {
			p := watched{harness.New(t, fmt.Sprintf(misplaced, right))}
			p.run("check", "refresh", "refresh "+right)
			p.files("tidemark.yaml")
		}
	}
	p := watched{harness.New(t, "webhook: "+strings.Replace(webhook.URL, "//", "//u:"+planted+"@", 1)+"/"+planted+"\nsources:\n"+sources+"tables:\n"+tables+`
  limited: {from: my_right.t, criteria: hidden}
  mistyped: {from: pg_right.t, criteria: mistyped}
  queried: {source: pg_right, query: "select id from t where v <> '${AWKWARD}'"}
entities: {computed: {sql: "select id from limited where v <> '${AWKWARD}'"}}
criteria:
  hidden: ["v <> '${AWKWARD}'", {column: v, operator: not in, value: [x, "${AWKWARD}"]}]
  mistyped: "id = '${AWKWARD}'"
groups: {all: {refresh: [`+strings.Join(names, ", ")+"], every: 1h}}\npublish:\n"+outputs)}
	commands := []string{"check", "refresh --dry-run", "capture install --dry-run", "refresh", "refresh pg_right --criteria hidden", "publish", "verify", "status " + strings.Join(names, " "), "log", "log --batch 1"}
	for _, name := range names {
		commands = append(commands, "explain "+name)
	}
	p.run(commands...)
	for _, name := range []string{"pg_option", "pg_encoded", "pg_variable", "my_option", "my_encoded", "my_variable", "limited"} {
		p.Expect("from "+name, "1|a")
	}
	for _, table := range p.Rows("select table_name from duckdb_tables() where schema_name = '_tidemark'") { // the file may hold them compressed
		p.shown(table, strings.Join(p.Rows(`from _tidemark."`+table+`"`), "\n"))
	}

	s := p.Serve()
	p.Eventually("the webhook has refused a notice", func() bool { return strings.Contains(s.Printed(), "teapot") })
	p.run("check", "refresh", "status")
	routes := []string{"GET /", "GET /metrics", "POST /api/v1/refresh?wait=true", "POST /api/v1/publish?wait=true"}
	for _, name := range strings.Fields("check status overview log criteria jobs schedules server openapi.json explain?name=limited explain?name=computed") {
		routes = append(routes, "GET /api/v1/"+name)
	}
	for _, route := range routes {
		p.shown(route, s.Answers(route, "", http.StatusOK))
	}
	s.Answers("GET /api/v1/criteria", "", http.StatusOK, `["x","${AWKWARD}"]`)
	s.Answers("POST /api/v1/criteria/count?wait=true", `{"object": "pg_right", "conditions": [{"sql": "v <> '${AWKWARD}'"}]}`, http.StatusOK, `"rows":1`)
	p.shown("a count", s.Answers("POST /api/v1/criteria/count?wait=true", `{"object": "pg_right", "conditions": [{"sql": "id = '${AWKWARD}'"}]}`, http.StatusOK, "invalid input"))
	s.Stop()
	p.shown("the server's log", s.Printed())
	for notice := range told.Range {
		p.shown("a notice", notice.(string))
	}
	p.files("tidemark.yaml")
}
