// Package postgres reads PostgreSQL, with only the right to SELECT or through
// change capture. docs/postgresql.md and docs/capture.md describe its methods.
package postgres

import (
	"bufio"
	"cmp"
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
	if err != nil || spills(url, config) {
		return nil, errors.New("the PostgreSQL URL is not valid; write postgres://user:password@host:port/database?option=value " +
			"with libpq's options, and in a password write @ / ? # % as %40 %2F %3F %23 %25")
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = connectTimeout
	}
	params := config.RuntimeParams
	params["application_name"], params["client_encoding"] = cmp.Or(params["application_name"], params["fallback_application_name"], "tidemark"), "UTF8"
	for _, option := range clientOptions {
		delete(params, option)
	}
	if params["gssencmode"] != "require" {
		delete(params, "gssencmode")
	}
	config.BuildFrontend = func(r io.Reader, w io.Writer) *pgproto3.Frontend {
		return pgproto3.NewFrontend(bufio.NewReaderSize(r, readBuffer), w)
	}
	return &database{config: config}, nil
}

// clientOptions are libpq's own, which pgx would send to the server, and the server refuse.
// None is needed: Go probes an idle connection by itself.
var clientOptions = strings.Fields("fallback_application_name keepalives keepalives_idle keepalives_interval keepalives_count sslcompression load_balance_hosts")

// spills reports whether an @ stands where only the end of an unescaped password would.
func spills(url string, config *pgconn.Config) bool {
	_, rest, isURL := strings.Cut(url, "://")
	if at := strings.IndexAny(rest, "@/"); at >= 0 && rest[at] == '@' {
		rest = rest[at+1:]
	}
	for name, value := range config.RuntimeParams {
		if name != "application_name" && name != "options" && strings.Contains(name+value, "@") && strings.Contains(rest, "@") {
			return true
		}
	}
	place, _, _ := strings.Cut(rest, "?")
	return !isURL || strings.Contains(place, "@")
}
