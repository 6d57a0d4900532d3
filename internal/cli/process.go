package cli

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"tidemark/internal/engine"
)

// RunProcess is Main on this process's arguments and streams. The first
// Ctrl-C or SIGTERM stops the command cleanly, and a second ends the process.
func RunProcess(backends engine.Backends) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop)
	return Main(ctx, os.Args[1:], os.Stdout, os.Stderr, backends)
}
