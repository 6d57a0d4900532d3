package trino

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"time"
)

const (
	dialTime   = 4 * time.Second
	answerTime = time.Minute // the coordinator answers every second, with or without rows
	cancelTime = 5 * time.Second
	idleLimit  = 16
)

// transport carries the driver's requests.
type transport struct{ *http.Transport }

func newTransport(a Address) (transport, error) {
	t := transport{http.DefaultTransport.(*http.Transport).Clone()}
	t.DialContext = (&net.Dialer{Timeout: dialTime}).DialContext
	t.ResponseHeaderTimeout, t.MaxIdleConnsPerHost = answerTime, idleLimit
	if a.authority != "" {
		t.TLSClientConfig = &tls.Config{RootCAs: x509.NewCertPool()}
		if pem, _ := os.ReadFile(a.authority); !t.TLSClientConfig.RootCAs.AppendCertsFromPEM(pem) {
			return t, fmt.Errorf("the URL's option `ca` names %s, from which no PEM certificate can be read", a.authority)
		}
	}
	return t, nil
}

var errPlainLink = errors.New("it sent a link without TLS, to which no password or token is sent; " +
	"behind a load balancer, the coordinator needs http-server.process-forwarded=true")

// notListening hides a failure to connect from the driver, which would keep trying.
type notListening struct{ error }

func (t transport) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Scheme != "https" && request.Header.Get("Authorization") != "" {
		return nil, errPlainLink
	}
	if last, ok := request.Context().Value(lastPoll{}).(*atomic.Pointer[http.Request]); ok &&
		request.Method == http.MethodGet && strings.Contains(request.URL.Path, "/v1/statement/") {
		last.Store(request)
	}
	response, err := t.Transport.RoundTrip(request)
	if failure, ok := errors.AsType[*net.OpError](err); ok && failure.Op == "dial" && request.Method == http.MethodPost {
		return nil, notListening{err}
	}
	return response, err
}

// lastPoll is the key under which a statement's context holds its latest request for results.
type lastPoll struct{}

// follow returns the context for a statement, and a function that cancels the
// statement on the cluster. The driver does not, if it is stopped between two
// pages of rows or loses the connection.
func (t transport) follow(ctx context.Context) (_ context.Context, abandon func()) {
	var last atomic.Pointer[http.Request]
	return context.WithValue(ctx, lastPoll{}, &last), func() {
		poll := last.Load()
		if poll == nil { // a statement starts with its first poll
			return
		}
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cancelTime)
		defer cancel()
		request := poll.Clone(ctx)
		request.Method = http.MethodDelete
		if response, err := t.RoundTrip(request); err == nil {
			_ = response.Body.Close()
		}
	}
}
