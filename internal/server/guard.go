package server

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"
)

// Limits on a request's body and the time to send it, and on the requests answered at once.
const (
	maxBody     = 1 << 20
	bodyWait    = 30 * time.Second
	maxRequests = 32
)

const (
	healthPath = "/healthz"
	signInPath = "/signin"
)

type roleKey struct{}

func roleOf(r *http.Request) role {
	found, _ := r.Context().Value(roleKey{}).(role)
	return found
}

// guard lets through only requests with a token, for this host, and not made by another site.
func (s *server) guard(next http.Handler) http.Handler {
	crossOrigin := http.NewCrossOriginProtection()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'; base-uri 'none'; form-action 'self'")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "same-origin")
		header.Set("Cache-Control", "no-store")
		r.Body = http.MaxBytesReader(w, r.Body, maxBody)
		who, site := s.authenticate(r), r.Header.Get("Sec-Fetch-Site")
		switch isAPI := strings.HasPrefix(r.URL.Path, apiPath); {
		case r.URL.Path == healthPath:
			_, _ = io.WriteString(w, "ok\n")
		case !s.isOwnHost(r.Host):
			refuse(w, http.StatusForbidden, "this server does not go by that name; start it with --allow-host to add one")
		case crossOrigin.Check(r) != nil, isAPI && (site == "cross-site" || site == "same-site"):
			refuse(w, http.StatusForbidden, "requests from other sites are refused")
		case r.URL.Path == signInPath:
			s.signIn(w, r)
		case who == nobody && !isAPI && strings.Contains(r.Header.Get("Accept"), "text/html"):
			askForToken(w, "")
		case who == nobody:
			header.Set("WWW-Authenticate", "Bearer")
			refuse(w, http.StatusUnauthorized, "send a token, as Authorization: Bearer TOKEN")
		default:
			next.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), roleKey{}, who)))
		}
	})
}

// cookieName holds the port, since browsers send a host's cookies to all its ports.
func (s *server) cookieName() string { return fmt.Sprint("tidemark_", s.address().Port) }

func (s *server) authenticate(r *http.Request) role {
	if scheme, token, found := strings.Cut(r.Header.Get("Authorization"), " "); found && strings.EqualFold(scheme, "Bearer") {
		return s.keys.roleOf(strings.TrimSpace(token))
	}
	if cookie, err := r.Cookie(s.cookieName()); err == nil {
		return min(s.keys.roleOf(cookie.Value), operator)
	}
	return nobody
}

// isOwnHost keeps out a site that has pointed its own name at this machine.
func (s *server) isOwnHost(hostAndPort string) bool {
	host := strings.Trim(hostAndPort, "[]")
	if name, _, err := net.SplitHostPort(hostAndPort); err == nil {
		host = name
	}
	listening, _, _ := net.SplitHostPort(s.Listen)
	if ip := net.ParseIP(host); ip != nil && (ip.IsLoopback() || !s.address().IP.IsLoopback()) {
		return true
	}
	return host != "" && slices.ContainsFunc(append([]string{"localhost", listening}, s.Hosts...), func(own string) bool { return strings.EqualFold(own, host) }) ||
		s.tls != nil && s.tls.Certificates[0].Leaf.VerifyHostname(host) == nil
}

// signIn trades a token for a cookie, and takes it out of the address bar.
func (s *server) signIn(w http.ResponseWriter, r *http.Request) {
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(bodyWait))
	who := min(s.keys.roleOf(strings.TrimSpace(r.FormValue("token"))), operator)
	if who == nobody {
		askForToken(w, "That token is not right. A link from an earlier start of the server no longer works.")
		return
	}
	http.SetCookie(w, &http.Cookie{Name: s.cookieName(), Value: s.keys.sessions[who], Path: "/", HttpOnly: true, Secure: s.tls != nil, SameSite: http.SameSiteLaxMode})
	http.Redirect(w, r, "/", http.StatusSeeOther)
}

const signInPage = `<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark"><title>Sign in · Tidemark</title>
<style>body{font:16px/1.5 system-ui,sans-serif;display:grid;place-items:center;min-height:90vh;margin:0}form{display:grid;gap:.75rem;width:min(24rem,88vw)}
h1,p{margin:0}input,button{font:inherit;padding:.5rem .75rem;border-radius:.5rem;border:1px solid #8888}button{background:#0f766e;color:#fff;border:0;cursor:pointer}
[role=alert]{color:light-dark(#b91c1c,#fca5a5)}</style>
<form method="post" action="` + signInPath + `"><h1>Tidemark</h1><p>Open the link that <code>tidemark serve</code> printed, or enter a token.</p><p role="alert">%s</p>
<input name="token" type="password" aria-label="Token" placeholder="Token" autofocus required><button>Sign in</button></form></html>`

// askForToken shows a fixed complaint, never the visitor's text.
func askForToken(w http.ResponseWriter, complaint string) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'; form-action 'self'")
	w.Header().Set("WWW-Authenticate", "Bearer")
	w.WriteHeader(http.StatusUnauthorized)
	_, _ = fmt.Fprintf(w, signInPage, complaint)
}
