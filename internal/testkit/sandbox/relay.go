//go:build unix

package sandbox

import (
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"testing"
)

// Relay stands between a server and its clients, where it can cut their connections.
type Relay struct {
	address, server string
	clients         sync.Map // of *net.TCPConn
}

// Relay listens on another port of loopback until the test ends.
func (s *Sandbox) Relay(t testing.TB) *Relay {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	Require(t, err)
	r := &Relay{address: listener.Addr().String(), server: fmt.Sprint("127.0.0.1:", s.Port)}
	t.Cleanup(func() { _ = listener.Close(); r.Cut() })
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go r.carry(client)
		}
	}()
	return r
}

func (r *Relay) carry(client net.Conn) {
	defer client.Close()
	server, err := net.Dial("tcp", r.server)
	if err != nil {
		return
	}
	r.clients.Store(client, nil)
	defer r.clients.Delete(client)
	go func() {
		_, _ = io.Copy(server, client)
		_ = server.Close()
	}()
	_, _ = io.Copy(client, server)
}

// Through returns one of the server's URLs, as it leads through the relay.
func (r *Relay) Through(url string) string { return strings.Replace(url, r.server, r.address, 1) }

// Cut resets every connection, and returns how many there were.
func (r *Relay) Cut() (connections int) {
	for client := range r.clients.Range {
		_ = client.(*net.TCPConn).SetLinger(0)
		_ = client.(*net.TCPConn).Close()
		connections++
	}
	return connections
}
