package cli

import (
	"context"

	"github.com/spf13/cobra"

	"tidemark/internal/engine"
	"tidemark/internal/server"
)

// session is where a command's operations run: here, or at the server that holds the mart.
type session struct {
	*app
	ctx    context.Context
	engine *engine.Engine
	client *server.Client // nil where no server runs
}

// inSession makes a command's RunE from work on the project.
func (a *app) inSession(work func(s *session, args []string) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		e, err := engine.New(a.dir, a.backends)
		if err != nil {
			return err
		}
		defer e.Close()
		user := userName()
		s := &session{app: a, ctx: command.Context(), engine: e.As(user)}
		if s.client = server.Find(s.ctx, e.Project().Mart, user); s.client != nil {
			defer s.client.Close()
		}
		return work(s, args)
	}
}

// do runs an operation, and shows its progress.
func do[Request, Result any](s *session, op engine.Operation[Request, Result], request Request) (Result, error) {
	shown := s.newProgress()
	defer shown.finish()
	return watch(s, op, request, engine.Watcher{Progress: shown.update})
}

func watch[Request, Result any](s *session, op engine.Operation[Request, Result], request Request, w engine.Watcher) (Result, error) {
	if s.client != nil {
		return server.Call(s.ctx, s.client, op, request, w)
	}
	return op.Run(s.engine, s.ctx, request, w)
}

// list runs an operation whose result is rows.
func list[Request any](s *session, op engine.Operation[Request, engine.Nothing], request Request, rows engine.Rows) error {
	_, err := watch(s, op, request, engine.Watcher{Rows: rows})
	return err
}
