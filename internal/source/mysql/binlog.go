package mysql

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/go-mysql-org/go-mysql/client"
	protocol "github.com/go-mysql-org/go-mysql/mysql"

	"tidemark/internal/source"
	"tidemark/internal/source/mysql/binlog"
	"tidemark/internal/source/sqlread"
)

// byLog captures through the binary log, for which nothing is installed or acknowledged.
type byLog struct{}

// logSetup is how a server's binary log stands.
type logSetup struct {
	problems  []string // each with its remedy
	end       binlog.Position
	foldsCase bool // in the names of tables
}

func (s *session) logGrant() string {
	return "GRANT REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO " + s.account
}

func (s *session) logDenied() string {
	return "the user may not read the binary log; run: " + s.logGrant()
}

func (s *session) logSetup(ctx context.Context) (u logSetup, err error) {
	settings, err := s.show(ctx, "VARIABLES", "log_bin", "binlog_format", "log_slave_updates", "log_replica_updates", "gtid_slave_pos", "wsrep_on", "lower_case_table_names")
	if err != nil {
		return u, err
	}
	u.foldsCase = settings["lower_case_table_names"] != "0"
	if settings["log_bin"] != "ON" {
		u.problems = append(u.problems, "the server keeps no binary log; set log_bin in its configuration, and restart it")
	}
	if format := settings["binlog_format"]; format != "ROW" && format != "" {
		u.problems = append(u.problems, "binlog_format is "+format+"; run SET GLOBAL binlog_format = 'ROW', and set it in the server's configuration")
	}
	if !s.logsAll(settings) || settings["wsrep_on"] == "ON" && settings["log_slave_updates"] != "ON" {
		u.problems = append(u.problems, "the server would not log what it replicates; set log_slave_updates in its configuration, and restart it")
	}
	status, err := s.logStatus(ctx)
	switch {
	case fatal(ctx, err):
		return u, err
	case err != nil:
		u.problems = append(u.problems, s.logDenied())
	case status != nil:
		// A filter goes by a statement's current database, so it can drop a TRUNCATE in any other.
		if u.end = (binlog.Position{File: status[0], Offset: sqlread.Integer(status[1])}); status[2]+status[3] != "" {
			u.problems = append(u.problems, "the binary log is filtered; remove binlog_do_db and binlog_ignore_db from the server's configuration, or use `capture: trigger`")
		}
	}
	return u, nil
}

// logStatus returns the log's last file, its size and its two filters, or nil if there is no log.
func (s *session) logStatus(ctx context.Context) ([]string, error) {
	// MySQL 8.2 renamed the statement. MariaDB skips such comments.
	statement, err := sqlread.First(ctx, s, "SELECT COALESCE(/*!80200 'SHOW BINARY LOG STATUS', */ 'SHOW MASTER STATUS')")
	if err != nil {
		return nil, err
	}
	rows, err := sqlread.All(ctx, s, statement[0])
	if len(rows) == 0 {
		return nil, err
	}
	return rows[0], err
}

func (l byLog) install(ctx context.Context, c capture, dryRun bool) (statements []string, err error) {
	if len(c.Tables) == 0 {
		return nil, nil
	}
	states, err := l.inspect(ctx, c)
	var problems []string
	for i, state := range states {
		for _, problem := range state.Problems {
			switch {
			case problem == c.session.logDenied() && dryRun:
				statements = []string{c.session.logGrant()}
			case !slices.ContainsFunc(problems, func(earlier string) bool { return strings.HasSuffix(earlier, problem) }):
				problems = append(problems, c.Tables[i].Name+": "+problem)
			}
		}
	}
	if problems != nil {
		err = errors.New(strings.Join(problems, ". Also, "))
	}
	return statements, err
}

func (byLog) acknowledge(context.Context, capture) error { return nil }

func (byLog) inspect(ctx context.Context, c capture) ([]source.CaptureState, error) {
	setup, err := c.session.logSetup(ctx)
	var files [][]string
	if err == nil && setup.end.File != "" {
		// Only trying shows the right to replicate, which may come through a role.
		if _, err = c.database.readLog(ctx, c.session, setup.end, setup.end, &logScan{}); errors.Is(err, source.Unfit(c.session.logDenied())) {
			setup.problems, err = append(setup.problems, err.Error()), nil
		}
		if err == nil {
			files, err = sqlread.All(ctx, c.session, "SHOW BINARY LOGS")
		}
	}
	if err != nil {
		return nil, err
	}
	states := make([]source.CaptureState, len(c.Tables))
	for i, t := range c.Tables {
		state, r := source.CaptureState{Method: t.Capture, Problems: slices.Clone(setup.problems)}, c.relations[t.Name]
		if err = r.uncapturable(); err == nil {
			_, err = c.session.describeLogged(ctx, r)
		}
		if fatal(ctx, err) {
			return nil, err
		} else if err != nil {
			state.Problems = append(state.Problems, err.Error())
		}
		var mark logMark
		_ = json.Unmarshal(markOf(t), &mark) // with no mark there is no lag
		for _, file := range files {
			size := sqlread.Integer(file[1])
			if state.RetainedBytes += size; file[0] == mark.From.File {
				state.LagBytes += max(size-mark.From.Offset, 0)
			} else if mark.From.File != "" && (binlog.Position{File: file[0]}).After(mark.From) {
				state.LagBytes += size
			}
		}
		states[i] = state
	}
	return states, nil
}

const logGap = source.Unfit("the binary log no longer has the changes since the last read; keep it for longer than the time between refreshes, with binlog_expire_logs_seconds")

// readLog is binlog.Read on a connection of its own. Whatever keeps it from reading is a source.Unfit.
func (d *database) readLog(ctx context.Context, s *session, from, to binlog.Position, h binlog.Handler) (at binlog.Position, err error) {
	encryption, err := d.encryption(ctx, s)
	if err != nil {
		return at, err
	}
	c := d.config
	var socket net.Conn
	conn, err := client.ConnectWithDialer(ctx, c.Net, c.Addr, c.User, c.Passwd, "", func(ctx context.Context, network, address string) (_ net.Conn, err error) {
		if socket, err = (&net.Dialer{Timeout: c.Timeout}).DialContext(ctx, network, address); err != nil {
			return nil, err
		}
		return socket, socket.SetDeadline(time.Now().Add(c.Timeout))
	}, func(conn *client.Conn) error {
		conn.SetTLSConfig(encryption)
		return nil
	})
	if err == nil {
		defer conn.Close()
		if err = socket.SetDeadline(time.Time{}); err == nil {
			at, err = binlog.Read(ctx, conn, s.mariaDB, from, to, h)
		}
	}
	refusal, _ := errors.AsType[*protocol.MyError](err)
	switch {
	case err == nil, ctx.Err() != nil:
		return at, ctx.Err()
	case refusal == nil:
	case refusal.Code == protocol.ER_SPECIFIC_ACCESS_DENIED_ERROR, refusal.Code == codeBadLogin:
		return at, source.Unfit(s.logDenied())
	case refusal.Code == protocol.ER_MASTER_FATAL_ERROR_READING_BINLOG && strings.Contains(refusal.Message, "find first log file"):
		return at, logGap
	}
	return at, source.Unfit(fmt.Sprintf("the binary log could not be read (%v)", err))
}

// encryption returns what the driver made of the URL's settings for a session, or nil for none.
func (d *database) encryption(ctx context.Context, s *session) (*tls.Config, error) {
	c := d.config
	if c.TLS == nil && c.TLSConfig == "false" {
		return nil, nil
	}
	if c.TLS == nil && c.TLSConfig == "preferred" {
		if cipher, err := sqlread.First(ctx, s, "SHOW SESSION STATUS LIKE 'Ssl_cipher'"); err != nil || cipher[1] == "" {
			return nil, err
		}
	}
	config := cmp.Or(c.TLS.Clone(), &tls.Config{InsecureSkipVerify: c.TLSConfig != "true"}) //nolint:gosec // as ssl_mode asks
	config.ServerName, _, _ = net.SplitHostPort(c.Addr)
	return config, nil
}
