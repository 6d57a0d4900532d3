//go:build unix

package cli

import (
	"os/signal"
	"syscall"
)

// A limit on file size would otherwise end the process from one of DuckDB's
// threads, where it should fail the write as a full disk does.
func init() { signal.Ignore(syscall.SIGXFSZ) }
