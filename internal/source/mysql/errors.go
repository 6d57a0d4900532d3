package mysql

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"

	"github.com/go-sql-driver/mysql"

	"tidemark/internal/source"
)

// The server's error numbers.
const (
	codeDatabaseDenied = 1044
	codeBadLogin       = 1045
	codeNoDatabase     = 1049
	codeTableDenied    = 1142
	codeColumnDenied   = 1143
	codeLockTimeout    = 1205
	codeTableChanged   = 1412
)

// passingCodes are the refusals that may not come again.
var passingCodes = []uint16{
	1040, 1203, 1226, // too many connections: to the server, of any user, of this account
	1053, 1047, // a shutdown; a member of a cluster that is not ready
	1213, codeTableChanged, // a deadlock; a rebuilt table
	1158, 1159, 1160, 1161, // the network failed the server
	1927, 3169, 4031, // the session was ended: in MariaDB, in MySQL, for being idle
}

// refused words a refusal by the server, on one line and with a remedy where one is known.
func refused(refusal *mysql.MySQLError, account string) error {
	message := strings.Join(strings.Fields(refusal.Message), " ")
	switch refusal.Number {
	case codeBadLogin:
		message += "; check the user and password in the URL"
	case codeNoDatabase, codeDatabaseDenied:
		message += "; check the database's name, and that the user has been granted SELECT in it"
	case codeTableDenied, codeColumnDenied:
		message += "; GRANT SELECT on it TO " + account
	case codeLockTimeout:
		message = "another session holds an exclusive lock; refresh again when it ends, or add lock_timeout=10m to the URL to wait longer"
	case codeTableChanged:
		message = "the table was truncated or rebuilt while the snapshot was taken; refresh again"
	}
	if slices.Contains(passingCodes, refusal.Number) {
		return source.Transient{Err: errors.New(message)}
	}
	return errors.New(message)
}

// explained words the error of a statement for the user.
func (s *session) explained(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if refusal, ok := errors.AsType[*mysql.MySQLError](err); ok {
		return refused(refusal, s.account)
	}
	return source.Transient{Err: fmt.Errorf("the connection to MySQL was lost (%w); refresh again once the server is reachable", err)}
}

// fatal reports whether an error ends the snapshot, rather than one table's part in it.
func fatal(ctx context.Context, err error) bool {
	_, passing := errors.AsType[source.Transient](err)
	return passing || err != nil && ctx.Err() != nil
}

// connectError takes a server that has never answered for a wrong address, which waiting would not mend.
func (d *database) connectError(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if refusal, ok := errors.AsType[*mysql.MySQLError](err); ok {
		return fmt.Errorf("MySQL at %s refused the connection: %w", d.config.Addr, refused(refusal, ""))
	}
	if network, ok := errors.AsType[*net.OpError](err); ok {
		err = network.Err
	}
	err = fmt.Errorf("cannot reach MySQL at %s (%w); check the host, port and ssl_mode in the URL, and that the server is running", d.config.Addr, err)
	if d.reached.Load() {
		return source.Transient{Err: err}
	}
	return err
}
