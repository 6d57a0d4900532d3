// Package postgres reads PostgreSQL, with only the right to SELECT or through
// change capture. docs/postgresql.md and docs/capture.md describe its methods.
package postgres

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"tidemark/internal/source"
)

const (
	connectTimeout = 15 * time.Second
	readBuffer     = 256 << 10 // pgx by itself asks the kernel for 8 KB at a time
)

// database is a source.Source.
type database struct {
	config  *pgconn.Config
	reached atomic.Bool // it has accepted a connection
	pool
}

// New returns the source at a URL, without connecting.
func New(url string) (source.Source, error) {
	config, err := pgconn.ParseConfig(url)
	if file, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fmt.Errorf("the PostgreSQL URL names a file that cannot be read: %w", file)
	}
	// An unescaped password spills into other parts, so neither they nor the parser's error may be shown.
	if err != nil || strings.Contains(config.Host, "@") || config.Password == "" && strings.Contains(config.Database, "@") {
		return nil, errors.New("the PostgreSQL URL is not valid; write postgres://user:password@host:port/database?option=value " +
			"with libpq's options, and in a password write @ / ? # % as %40 %2F %3F %23 %25")
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = connectTimeout
	}
	if config.RuntimeParams["application_name"] == "" {
		config.RuntimeParams["application_name"] = "tidemark"
	}
	config.RuntimeParams["client_encoding"] = "UTF8"
	config.BuildFrontend = func(r io.Reader, w io.Writer) *pgproto3.Frontend {
		return pgproto3.NewFrontend(bufio.NewReaderSize(r, readBuffer), w)
	}
	return &database{config: config}, nil
}
