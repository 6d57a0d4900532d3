package postgres

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"tidemark/internal/source"
	"tidemark/internal/sqltext"
)

// SQLSTATE codes, and classes of them.
const (
	classBadLogin   = "28"
	classBadData    = "22"
	codeNoDatabase  = "3D000"
	codeDenied      = "42501"
	codeCannotCast  = "42846"
	codeLockTimeout = "55P03"
	codeDeadlock    = "40P01"
	codeConflict    = "40001"
	codeInUse       = "55006"
	codeNoTable     = "42P01"
	codeNoSchema    = "3F000"
	codeBadEncoding = "22021"
)

// serverError is a refusal by the server, on one line and with a remedy where one is known.
type serverError struct {
	*pgconn.PgError
	remedy string
}

func (e serverError) Error() string {
	if e.remedy == "" {
		return oneLine(e.Message)
	}
	return oneLine(e.Message + "; " + e.remedy)
}

func (e serverError) Unwrap() error { return e.PgError }

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

// hasCode reports whether the server gave an error of this code or class.
func hasCode(err error, code string) bool {
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	return ok && strings.HasPrefix(refusal.Code, code)
}

// explained words the error of a statement for the user.
func (s *session) explained(ctx context.Context, err error) error {
	refusal, refused := errors.AsType[*pgconn.PgError](err)
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case s.conn.IsClosed() || !refused:
		if refused {
			err = serverError{PgError: refusal}
		}
		return source.Transient{Err: fmt.Errorf("the connection to PostgreSQL was lost (%w); refresh again once the server is reachable", err)}
	}
	remedy := refusal.Hint
	switch refusal.Code {
	case codeDenied:
		remedy = "have its owner GRANT the right to " + s.role() + " (SELECT on a table or view, USAGE on a schema)"
	case codeLockTimeout:
		remedy = "another session holds an exclusive lock; refresh again when it ends, or add lock_timeout=10min to the URL to wait longer"
	case codeConflict:
		remedy = "turn on hot_standby_feedback on the standby, or raise its max_standby_streaming_delay"
	case codeBadEncoding:
		remedy = "correct the text at the source, or read it through a `query` that converts it"
	}
	return marked(serverError{refusal, remedy})
}

// passingCodes are those of a deadlock, a conflict, a lost connection, too many connections, a shutdown, a crash and a start-up.
var passingCodes = []string{codeDeadlock, codeConflict, "08000", "08001", "08003", "08006", "53300", "57P01", "57P02", "57P03"}

// marked makes a refusal that may pass by itself a source.Transient.
func marked(err error) error {
	if slices.ContainsFunc(passingCodes, func(code string) bool { return hasCode(err, code) }) {
		return source.Transient{Err: err}
	}
	return err
}

func (s *session) role() string { return sqltext.Name(s.conn.ParameterStatus("session_authorization")) }

// connectError takes a server that has never answered for a wrong address, which waiting would not mend.
func (d *database) connectError(ctx context.Context, err error) error {
	config := d.config
	if ctx.Err() != nil {
		return ctx.Err()
	}
	server := "PostgreSQL at " + net.JoinHostPort(config.Host, strconv.Itoa(int(config.Port)))
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		remedy := refusal.Hint
		if hasCode(err, classBadLogin) {
			remedy = "check the user and password in the URL, and the server's pg_hba.conf"
		} else if refusal.Code == codeNoDatabase {
			remedy = "check the database's name in the URL"
		}
		return marked(fmt.Errorf("%s refused the connection: %w", server, serverError{refusal, remedy}))
	}
	cause := err
	if network, ok := errors.AsType[*net.OpError](err); ok {
		cause = network.Err
	} else if attempt, ok := errors.AsType[*pgconn.ConnectError](err); ok {
		cause = attempt.Unwrap()
	}
	err = fmt.Errorf("cannot reach %s (%s); check the host, port and sslmode in the URL, and that the server is running", server, oneLine(cause.Error()))
	if d.reached.Load() {
		return source.Transient{Err: err}
	}
	return err
}
