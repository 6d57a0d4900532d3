package trino

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/trinodb/trino-go-client/trino"
)

// retryTime is how long the driver repeats one request.
const retryTime = 30 * time.Second

// Error is a statement's failure.
type Error struct {
	// Name is Trino's, such as TABLE_NOT_FOUND, or "" where the cluster gave no answer.
	Name    string
	Message string
	// Lost reports that the connection broke, or a load balancer gave up. The statement may have run.
	Lost bool
}

func (e *Error) Error() string { return e.Message }

// Named reports whether Trino gave an error this name.
func Named(err error, name string) bool {
	failure, ok := errors.AsType[*Error](err)
	return ok && failure.Name == name
}

// Transient reports whether a statement failed because of the cluster's state, and may pass if run again.
func Transient(err error) bool {
	failure, ok := errors.AsType[*Error](err)
	if !ok {
		return false
	}
	switch failure.Name {
	case "REMOTE_TASK_ERROR", "REMOTE_TASK_FAILED", "REMOTE_TASK_MISMATCH", "REMOTE_HOST_GONE", "TOO_MANY_REQUESTS_FAILED",
		"PAGE_TRANSPORT_ERROR", "PAGE_TRANSPORT_TIMEOUT", "NO_NODES_AVAILABLE", "SERVER_STARTING_UP", "SERVER_SHUTTING_DOWN":
		return true
	}
	return false
}

func (c *Client) explain(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if refusal, ok := errors.AsType[*trino.ErrTrino](err); ok {
		message := "Trino: " + refusal.Message
		if strings.Contains(message, "cannot impersonate") {
			message += "; the URL's user must be the one whom the password or token names"
		}
		return &Error{Name: refusal.ErrorName, Message: message}
	}
	if errors.Is(err, trino.ErrQueryCancelled) {
		return &Error{Name: "USER_CANCELED", Message: "Trino: the query was cancelled on the cluster"}
	}
	var message string
	var lost bool
	if answer, ok := errors.AsType[*trino.ErrQueryFailed](err); ok && answer.StatusCode != 0 {
		message, lost = c.address.refused(answer.StatusCode, answer.Reason.Error())
	} else {
		message, lost = c.address.unreached(err)
	}
	return &Error{Message: message, Lost: lost}
}

// refused explains an HTTP status other than 200.
func (a Address) refused(status int, body string) (message string, lost bool) {
	remedy := "check that the URL names the coordinator"
	switch _, hasPassword := a.user.Password(); {
	case status == http.StatusTooManyRequests || status >= http.StatusInternalServerError:
		remedy, lost = "try again when the cluster is up", true
	case status == http.StatusGone || status == http.StatusNotFound && strings.Contains(body, "Query not found"):
		remedy, lost = "the coordinator has forgotten the query, as after a restart; try again", true
	case status != http.StatusUnauthorized && status != http.StatusForbidden:
	case hasPassword:
		remedy = "check the URL's user and password"
	case a.token != "":
		remedy = "check that the URL's `token` is meant for this cluster and has not expired"
	default:
		remedy = "give the URL a password, as in trino://user:${PASSWORD}@host:443/catalog, or a `token`, and the cluster's HTTPS port"
	}
	if body = strings.Join(strings.Fields(a.mask(body)), " "); body != "" && body[0] != '<' {
		remedy = fmt.Sprintf("it said %.200q; %s", body, remedy)
	}
	return fmt.Sprintf("%s answered %d %s; %s", a, status, http.StatusText(status), remedy), lost
}

// unreached explains why there was no answer.
func (a Address) unreached(err error) (message string, lost bool) {
	if failure, ok := errors.AsType[*url.Error](err); ok {
		err = failure.Err // a link to results is enough to read them
	}
	_, misnamed := errors.AsType[x509.HostnameError](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, plain := errors.AsType[tls.RecordHeaderError](err)
	_, absent := errors.AsType[notListening](err)
	remedy := ""
	switch {
	case misnamed:
		remedy = "; give the URL a host that the certificate names"
	case untrusted:
		remedy = "; to trust the cluster's certificate, name its PEM file, or its authority's, in the URL's option `ca`"
	case plain, errors.Is(err, http.ErrSchemeMismatch):
		remedy = "; a password, `token` or `ca` needs the cluster's HTTPS port"
	case absent:
		remedy = "; check the URL's host and port, and that the cluster is running"
	case errors.Is(err, errPlainLink):
	case !a.tls:
		remedy, lost = "; try again, or if that port is for HTTPS, add tls=true to the URL", true
	default:
		remedy, lost = "; try again", true
	}
	return fmt.Sprintf("cannot reach %s: %s%s", a, a.mask(err.Error()), remedy), lost
}
