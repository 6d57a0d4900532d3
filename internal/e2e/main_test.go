// Package e2e tests Tidemark through its command line, against real sources.
package e2e

import (
	"os"
	"testing"

	"tidemark/internal/testkit/harness"
)

func TestMain(m *testing.M) {
	harness.BecomeCommand()
	os.Exit(m.Run())
}
