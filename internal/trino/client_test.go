//go:build trino

package trino_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"tidemark/internal/testkit/sandbox"
	"tidemark/internal/testkit/trinotest"
	"tidemark/internal/trino"
)

func connect(t *testing.T, location string) *trino.Client {
	t.Helper()
	address, err := trino.Parse(location, "")
	sandbox.Require(t, err)
	client, err := trino.Connect(address, trino.Session{Source: t.Name(), TimeZone: "UTC"})
	sandbox.Require(t, err)
	t.Cleanup(client.Close)
	return client
}

func TestTrinoLogin(t *testing.T) {
	c := trinotest.Shared(t)
	secure, ca := c.SecureAddress(), "/?ca="+c.Certificate()
	right := "trino://" + url.UserPassword(trinotest.User, trinotest.Password).String() + "@"
	token, expired := c.Token("bob", time.Now().Add(time.Hour)), c.Token("bob", time.Now().Add(-time.Hour))
	for _, login := range []struct{ name, url, user, remedy string }{
		{"password", right + secure + ca, trinotest.User, ""},
		{"token", "trino://bob@" + secure + ca + "&token=" + token, "bob", ""},
		{"token alone", "trino://" + secure + ca + "&token=" + token, "bob", ""},
		{"wrong password", "trino://ada:s3cret-too@" + secure + ca, "", "user and password"},
		{"expired token", "trino://bob@" + secure + ca + "&token=" + expired, "", "has not expired"},
		{"malformed token", "trino://bob@" + secure + ca + "&token=s3cret", "", "`token`"},
		{"another's token", "trino://ada@" + secure + ca + "&token=" + token, "", "the URL's user must be"},
		{"no login", "trino://ada@" + secure + ca, "", "give the URL a password"},
		{"untrusted", right + secure, "", "option `ca`"},
		{"misnamed", right + fmt.Sprint("localhost:", c.SecurePort) + ca, "", "a host that the certificate names"},
		{"password to the plain port", right + c.Address(), "", "HTTPS port"},
		{"plainly to the secure port", "trino://ada@" + secure, "", "tls=true"},
	} {
		t.Run(login.name, func(t *testing.T) {
			rows, err := connect(t, login.url).Texts(t.Context(), "SELECT current_user")
			if login.user != "" {
				if err != nil || rows[0][0] != login.user {
					t.Fatal(rows, err)
				}
				return
			}
			t.Log(err)
			if err == nil || !strings.Contains(err.Error(), login.remedy) || strings.Contains(err.Error(), "s3cret") || strings.Contains(err.Error(), "eyJ") {
				t.Fatalf("want %q and no secret in: %v", login.remedy, err)
			}
		})
	}
}

// balancer stands before the cluster. The coordinator's links lead back to it, as they repeat the request's host.
func balancer(t *testing.T, handle func(w http.ResponseWriter, r *http.Request, cluster http.Handler)) *httptest.Server {
	coordinator := &url.URL{Scheme: "http", Host: trinotest.Shared(t).Address()}
	cluster := &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(coordinator)
		r.Out.Host = r.In.Host
	}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { handle(w, r, cluster) }))
	t.Cleanup(server.Close)
	return server
}

func through(t *testing.T, balancer *httptest.Server) *trino.Client {
	return connect(t, "trino://test@"+balancer.Listener.Addr().String())
}

// states lists those of the queries that the test has started.
func states(t *testing.T) string {
	rows, err := trinotest.Shared(t).Query(fmt.Sprintf("SELECT array_join(array_agg(coalesce(error_code, state)), ',') FROM system.runtime.queries "+
		"WHERE source = '%s' AND query LIKE '%%%s%%'", t.Name(), run))
	sandbox.Require(t, err)
	return rows[0][0]
}

// run tells this process's statements from those of earlier ones on the same cluster.
var run = fmt.Sprint(" -- ", time.Now().UnixNano())

func TestTrinoRepeatsRequestsButNoStatement(t *testing.T) {
	for _, status := range []int{429, 502, 503, 504} {
		t.Run(fmt.Sprint(status), func(t *testing.T) {
			var requests, posts atomic.Int32
			// Each request reaches the cluster twice, and its first answer is lost.
			client := through(t, balancer(t, func(w http.ResponseWriter, r *http.Request, cluster http.Handler) {
				if r.Method == http.MethodPost {
					posts.Add(1)
				}
				if requests.Add(1)%2 == 0 {
					cluster.ServeHTTP(w, r)
					return
				}
				cluster.ServeHTTP(httptest.NewRecorder(), r)
				w.Header().Set("Retry-After", "0")
				w.WriteHeader(status)
			}))
			rows, err := client.Texts(t.Context(), "SELECT rpad('', 500, 'x') || CAST(n AS varchar) FROM UNNEST(sequence(1, 9000)) t(n)"+run)
			if got := states(t); err != nil || len(rows) != 9000 || posts.Load() != 2 || got != "FINISHED" {
				t.Fatalf("%d rows after %d posts, from queries that are %s: %v", len(rows), posts.Load(), got, err)
			}
		})
	}
}

func TestTrinoBrokenConnection(t *testing.T) {
	var posts atomic.Int32
	server := balancer(t, func(_ http.ResponseWriter, r *http.Request, cluster http.Handler) {
		posts.Add(1)
		cluster.ServeHTTP(httptest.NewRecorder(), r)
		panic(http.ErrAbortHandler)
	})
	client := through(t, server)
	_, err := client.Exec(t.Context(), "SELECT 1")
	if failure, ok := errors.AsType[*trino.Error](err); !ok || !failure.Lost || trino.Transient(err) || posts.Load() != 1 {
		t.Fatalf("after %d posts: %v", posts.Load(), err)
	}

	server.Close()
	if _, err = client.Exec(t.Context(), "SELECT 1"); err == nil || !strings.Contains(err.Error(), "host and port") || strings.Contains(err.Error(), "attempts") {
		t.Fatalf("with nothing listening, want a failure at the first attempt: %v", err)
	}
}

func TestTrinoCancels(t *testing.T) {
	const endless = "SELECT a.n + b.n + c.n AS n FROM UNNEST(sequence(1, 9999)) a(n), UNNEST(sequence(1, 9999)) b(n), UNNEST(sequence(1, 9999)) c(n)"
	errEnough := errors.New("enough")
	for name, test := range map[string]func(context.Context, *testing.T, context.CancelFunc) bool{
		"before any row": func(ctx context.Context, t *testing.T, cancel context.CancelFunc) bool {
			client := through(t, balancer(t, func(w http.ResponseWriter, r *http.Request, cluster http.Handler) {
				if r.Method == http.MethodGet && strings.Contains(r.URL.Path, "executing") {
					cancel()
					return
				}
				cluster.ServeHTTP(w, r)
			}))
			_, err := client.Exec(ctx, "SELECT sum(n) FROM ("+endless+")"+run)
			return errors.Is(err, context.Canceled)
		},
		"among rows": func(ctx context.Context, t *testing.T, cancel context.CancelFunc) bool {
			return errors.Is(connect(t, trinotest.Shared(t).URL("")).Scan(ctx, endless+run, func([]sql.NullString) error {
				cancel()
				return nil
			}), context.Canceled)
		},
		"by the reader": func(ctx context.Context, t *testing.T, _ context.CancelFunc) bool {
			return errors.Is(connect(t, trinotest.Shared(t).URL("")).Scan(ctx, endless+run, func([]sql.NullString) error { return errEnough }), errEnough)
		},
	} {
		t.Run(name, func(t *testing.T) {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			if !test(ctx, t, cancel) {
				t.Error("the statement ended with another error")
			}
			sandbox.Await(t, "the query's end", func() bool { return states(t) == "USER_CANCELED" })
		})
	}
}
