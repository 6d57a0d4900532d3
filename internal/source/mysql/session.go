package mysql

import (
	"context"
	"database/sql/driver"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"

	"tidemark/internal/source/sqlread"
	"tidemark/internal/sqltext"
)

// settings keep the server's defaults from cutting a read short or bending its values.
const settings = `SET NAMES utf8mb4, time_zone = '+00:00', autocommit = 1, sql_auto_is_null = 0, sql_select_limit = 18446744073709551615,
	sql_big_selects = 1, sql_buffer_result = 0, net_write_timeout = 86400, wait_timeout = 86400,
	tmp_table_size = 67108864, max_heap_table_size = 67108864
	/*M!100102 , max_statement_time = 0 */ /*M!100300 , idle_transaction_timeout = 0, idle_readonly_transaction_timeout = 0 */
	/*!50708 , max_execution_time = 0 */ /*!80003 , information_schema_stats_expiry = 0 */`

// syntaxModes are the SQL modes that are kept, since they give a user's query its meaning.
var syntaxModes = []string{"ANSI_QUOTES", "PIPES_AS_CONCAT", "NO_BACKSLASH_ESCAPES", "IGNORE_SPACE", "HIGH_NOT_PRECEDENCE", "NO_UNSIGNED_SUBTRACTION"}

// session is one connection.
type session struct {
	conn    driver.Conn
	id      int64
	account string // as GRANT spells it
	mariaDB bool
}

func (d *database) connect(ctx context.Context, lockTimeout time.Duration) (*session, error) {
	connector, err := mysql.NewConnector(d.config)
	if err != nil {
		return nil, err
	}
	greeting, cancel := context.WithTimeout(ctx, d.config.Timeout) // the driver's own limit ends with the dialling
	defer cancel()
	conn, err := connector.Connect(greeting)
	if err != nil {
		return nil, d.connectError(ctx, err)
	}
	d.reached.Store(true)
	s := &session{conn: conn}
	if err := s.prepare(ctx, lockTimeout); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (s *session) prepare(ctx context.Context, lockTimeout time.Duration) error {
	facts, err := sqlread.First(ctx, s, "SELECT CONNECTION_ID(), CURRENT_USER(), VERSION(), @@sql_mode LIMIT 1")
	if err != nil {
		return err
	}
	at := max(strings.LastIndex(facts[1], "@"), 0)
	s.id, s.mariaDB = sqlread.Integer(facts[0]), strings.Contains(facts[2], "MariaDB")
	s.account = sqltext.String(facts[1][:at]) + "@" + sqltext.String(strings.TrimPrefix(facts[1][at:], "@"))
	modes := slices.DeleteFunc(strings.Split(facts[3], ","), func(mode string) bool { return !slices.Contains(syntaxModes, mode) })
	if err := s.exec(ctx, fmt.Sprintf("%s, sql_mode = '%s', lock_wait_timeout = %.0f", settings, strings.Join(modes, ","), lockTimeout.Seconds())); err != nil {
		return err
	}
	return s.exec(ctx, "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
}

func (s *session) close() { _ = s.conn.Close() }

func (s *session) exec(ctx context.Context, statement string) error {
	_, err := s.conn.(driver.ExecerContext).ExecContext(ctx, statement, nil)
	return s.explained(ctx, err)
}

// begin ends any transaction, and takes a snapshot.
func (s *session) begin(ctx context.Context) error {
	return s.exec(ctx, "START TRANSACTION WITH CONSISTENT SNAPSHOT")
}

func (s *session) open(ctx context.Context, statement string) (driver.Rows, error) {
	rows, err := s.conn.(driver.QueryerContext).QueryContext(ctx, statement, nil)
	return rows, s.explained(ctx, err)
}

// Query implements sqlread.Session.
func (s *session) Query(ctx context.Context, statement string, visit func([]driver.Value) error) error {
	rows, err := s.open(ctx, statement)
	if err != nil {
		return err
	}
	return sqlread.Visit(rows, visit, func(err error) error { return s.explained(ctx, err) })
}

// parser returns a function that has the server check a statement without running it.
func (s *session) parser(ctx context.Context) func(string) error {
	return func(statement string) error {
		prepared, err := s.conn.(driver.ConnPrepareContext).PrepareContext(ctx, statement)
		if err == nil {
			err = prepared.Close()
		}
		return s.explained(ctx, err)
	}
}

// show returns those of some settings ("VARIABLES") or counters ("STATUS") that the server has, by their lower-case names.
func (s *session) show(ctx context.Context, what string, names ...string) (map[string]string, error) {
	rows, err := sqlread.All(ctx, s, fmt.Sprintf("SHOW GLOBAL %s WHERE Variable_name IN (%s)", what, sqltext.List(names, sqltext.String)))
	values := map[string]string{}
	for _, row := range rows {
		values[strings.ToLower(row[0])] = row[1]
	}
	return values, err
}

// literal is text in SQL, whatever the server makes of a backslash.
func literal(text string) string {
	if strings.ContainsAny(text, "\\\x00") {
		return fmt.Sprintf("_utf8mb4 x'%x'", text)
	}
	return sqltext.String(text)
}
