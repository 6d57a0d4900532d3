package e2e

import (
	"strings"
	"testing"

	"tidemark/internal/mart"
)

// withCapture adds a method of capture to tables, each given as `name: {settings}`.
func withCapture(by string, tables []string) (captured []string) {
	for _, table := range tables {
		captured = append(captured, strings.TrimSuffix(table, "}")+", capture: "+by+"}")
	}
	return captured
}

// allCaptured requires that, after some SQL, every table was read by the method, with nothing to remark.
func allCaptured(t testing.TB, by, sql string, loads map[string]mart.Load) map[string]mart.Load {
	t.Helper()
	for _, load := range loads {
		if load.Method != by || load.Notes != nil {
			t.Errorf("after %s\n%s was read by %s: %q", sql, load.Name, load.Method, load.Notes)
		}
	}
	return loads
}
