// Package trino reaches a Trino cluster, for the mart and for the source.
package trino

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"tidemark/internal/suggest"
)

// Address is a trino:// URL. It prints without its secrets.
type Address struct {
	Catalog, Schema string // either may be empty
	// Options are those that Parse was asked to let through.
	Options url.Values

	user      *url.Userinfo
	host      string
	tls       bool
	token     string
	authority string // the path of a PEM file with the certificates to trust
}

const form = "trino://user@host:8080/catalog/schema"

// Parse reads a URL, which may have these further options. Relative paths start
// at dir. Its errors never quote the URL, which may hold a secret.
func Parse(text, dir string, options ...string) (Address, error) {
	parsed, err := url.Parse(text)
	if err != nil || parsed.Hostname() == "" || parsed.Fragment != "" || strings.Contains(parsed.Path, "@") {
		return Address{}, errors.New("the URL is not of the form " + form + "; percent-encode any @, /, ? or # in a password, or give it as ${NAME}")
	}
	query, err := url.ParseQuery(parsed.RawQuery)
	if err != nil {
		return Address{}, errors.New("the URL's options cannot be read; percent-encode any %, & or ; in their values")
	}
	known := append([]string{"tls", "token", "ca"}, options...)
	for _, name := range slices.Sorted(maps.Keys(query)) {
		if !slices.Contains(known, name) {
			return Address{}, fmt.Errorf("the URL has an unknown option; %s", suggest.Hint(name, known))
		}
	}
	a := Address{Options: query, user: parsed.User, token: strings.TrimSpace(query.Get("token")), authority: query.Get("ca")}
	a.Catalog, a.Schema, _ = strings.Cut(strings.ToLower(strings.Trim(parsed.Path, "/")), "/")
	if strings.Contains(a.Schema, "/") || a.user.Username() == "" && a.token == "" { // a token names its user
		return Address{}, errors.New("the URL is not of the form " + form)
	}
	if a.authority != "" && !filepath.IsAbs(a.authority) {
		a.authority = filepath.Join(dir, a.authority)
	}
	_, hasPassword := a.user.Password()
	if hasPassword && a.token != "" {
		return Address{}, errors.New("the URL has both a password and a `token`; remove one")
	}
	secured := hasPassword || a.token != "" || a.authority != ""
	if a.tls, err = strconv.ParseBool(cmp.Or(query.Get("tls"), strconv.FormatBool(secured))); err != nil {
		return Address{}, errors.New("the URL's option tls must be true or false")
	}
	if secured && !a.tls {
		return Address{}, errors.New("a password, `token` or `ca` needs TLS; remove tls=false from the URL")
	}
	port := "8080"
	if a.tls {
		port = "443"
	}
	a.host = net.JoinHostPort(parsed.Hostname(), cmp.Or(parsed.Port(), port))
	return a, nil
}

func (a Address) String() string {
	return strings.TrimRight("trino://"+a.host+"/"+a.Catalog+"/"+a.Schema, "/")
}

// mask takes the address's secrets out of a message from elsewhere.
func (a Address) mask(message string) string {
	password, _ := a.user.Password()
	if secret := cmp.Or(password, a.token); secret != "" {
		return strings.ReplaceAll(message, secret, "***")
	}
	return message
}
