// Package mysql reads MySQL and MariaDB with nothing installed there and only
// the right to SELECT. docs/mysql.md describes its methods.
package mysql

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-sql-driver/mysql"

	"tidemark/internal/source"
	"tidemark/internal/sqltext"
	"tidemark/internal/suggest"
)

const readBuffer = 256 << 10 // the driver by itself asks the kernel for 4 KB at a time

// database is a source.Source.
type database struct {
	config      *mysql.Config
	lockTimeout time.Duration
	reached     atomic.Bool // it has accepted a connection
}

// New returns the source at a URL, without connecting. Files that it names are relative to dir.
func New(address, dir string) (source.Source, error) {
	u, err := url.Parse(address)
	// An unescaped password spills into other parts, so neither they nor the parser's error may be shown.
	if err != nil || u.Opaque != "" || strings.Contains(u.EscapedPath()+u.RawQuery+u.Fragment, "@") {
		return nil, errors.New("the MySQL URL is not valid; write mysql://user:password@host:port/database?option=value, " +
			"and in a password write @ / ? # % as %40 %2F %3F %23 %25")
	}
	c := mysql.NewConfig() // which allows neither local files nor several statements at once
	c.Net, c.Addr = "tcp", net.JoinHostPort(cmp.Or(u.Hostname(), "localhost"), cmp.Or(u.Port(), "3306"))
	c.User, c.DBName = u.User.Username(), strings.TrimPrefix(u.Path, "/")
	c.Passwd, _ = u.User.Password()
	c.TLSConfig, c.Timeout, c.Logger, c.DialFunc = "preferred", 15*time.Second, &mysql.NopLogger{}, dial
	c.ConnectionAttributes = "program_name:tidemark"
	d := &database{config: c, lockTimeout: time.Minute}
	options, err := url.ParseQuery(u.RawQuery)
	if err != nil {
		return nil, errors.New("the options of the MySQL URL are not valid; write them as ?option=value&option=value")
	}
	for _, name := range slices.Sorted(maps.Keys(options)) {
		if err := d.set(strings.ReplaceAll(strings.ToLower(name), "-", "_"), options.Get(name), dir); err != nil {
			return nil, fmt.Errorf("the option %s of the MySQL URL %w", name, err)
		}
	}
	return d, nil
}

// Dialect implements source.Quoter.
func (*database) Dialect() sqltext.Dialect {
	return sqltext.Dialect{Name: sqltext.Backquoted, String: literal}
}

// tlsModes translates the spellings of MySQL's own clients and of the driver.
var tlsModes = map[string]string{
	"disabled": "false", "preferred": "preferred", "required": "skip-verify", "verify_identity": "true",
	"false": "false", "skip_verify": "skip-verify", "true": "true",
}

func (d *database) set(option, value, dir string) (err error) {
	c := d.config
	path := value
	if !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	switch option {
	case "password":
		c.Passwd = value
	case "socket":
		c.Net, c.Addr, c.TLSConfig = "unix", path, "false"
	case "charset": // text always travels as utf8mb4
	case "connect_timeout":
		c.Timeout, err = duration(value)
	case "lock_timeout":
		d.lockTimeout, err = duration(value)
	case "ssl_mode", "tls":
		if c.TLSConfig = tlsModes[strings.ReplaceAll(strings.ToLower(value), "-", "_")]; c.TLSConfig == "" {
			err = errors.New("must be disabled, preferred, required or verify_identity")
		}
	case "ssl_ca":
		c.TLS = &tls.Config{RootCAs: x509.NewCertPool()}
		if pem, _ := os.ReadFile(path); !c.TLS.RootCAs.AppendCertsFromPEM(pem) {
			err = fmt.Errorf("names %s, from which no PEM certificate can be read", path)
		}
	default:
		err = errors.New("is not known; " + suggest.Hint(option, []string{"ssl_mode", "ssl_ca", "socket", "connect_timeout", "lock_timeout", "password"}))
	}
	return err
}

func duration(text string) (time.Duration, error) {
	if _, err := strconv.Atoi(text); err == nil {
		text += "s"
	}
	if d, err := time.ParseDuration(text); err == nil && d >= time.Second {
		return d, nil
	}
	return 0, errors.New("must be a second or more, written as 30s or 10m")
}

type bufferedConn struct {
	net.Conn
	reader *bufio.Reader
}

func (c bufferedConn) Read(p []byte) (int, error) { return c.reader.Read(p) }

func dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return bufferedConn{conn, bufio.NewReaderSize(conn, readBuffer)}, nil
}
