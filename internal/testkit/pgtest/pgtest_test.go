//go:build unix

package pgtest_test

import (
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"tidemark/internal/testkit/pgtest"
)

func TestReaderMayOnlySelect(t *testing.T) {
	db := pgtest.New(t)
	db.Exec("create schema s; create table s.t as select 1 as id")
	conn, err := pgconn.Connect(t.Context(), db.URL())
	if err != nil {
		t.Fatal(err)
	}
	if err := conn.Exec(t.Context(), "select * from s.t").Close(); err != nil {
		t.Error(err)
	}
	if err := conn.Exec(t.Context(), "delete from s.t").Close(); err == nil || !strings.Contains(err.Error(), "permission denied") {
		t.Errorf("delete gave %v", err)
	}
}
