// Package server holds a project's mart open, keeps its schedules, and offers
// the engine's operations over HTTP: to programs, to the console, and to the command line.
package server

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"tidemark/internal/engine"
	"tidemark/internal/schedule"
)

// Options say how to serve.
type Options struct {
	Dir      string
	Backends engine.Backends
	Listen   string
	// Hosts are the names, besides loopback's and those of the certificate, under which it may be reached.
	Hosts             []string
	CertFile, KeyFile string
	QueryTime         time.Duration
	MaxRows           int
	Version           string
	Console           http.Handler
	Log               *slog.Logger
	// Ready is given the address, and a link that signs a browser in.
	Ready func(address, link string)
}

// shutdownWait is how long open requests get to end once their work is cancelled.
const shutdownWait = 5 * time.Second

type server struct {
	Options
	lifetime  context.Context
	shared    *engine.Shared
	project   watchedProject
	keys      keys
	jobs      *jobs
	scheduler *schedule.Scheduler
	metrics   *metrics
	busy      chan struct{} // one for each request being answered
	endpoints []endpoint
	tls       *tls.Config
	listener  net.Listener
}

// Run serves until the context ends. Work under way then is cancelled, and commits nothing more.
func Run(ctx context.Context, options Options) (err error) {
	first, err := engine.New(options.Dir, options.Backends)
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	s := &server{Options: options, lifetime: ctx, jobs: &jobs{}, busy: make(chan struct{}, maxRequests)}
	s.scheduler, s.metrics = &schedule.Scheduler{Run: s.runGroup, Changed: s.notify}, newMetrics(s)
	if s.shared, err = first.Share(ctx); err != nil {
		return err
	}
	defer func() {
		stop()
		s.scheduler.Wait()
		s.jobs.running.Wait()
		s.project.close()
		err = errors.Join(err, s.shared.Close())
	}()
	if err := s.listen(); err != nil {
		return err
	}
	defer s.listener.Close()
	martPath := first.Project().Mart
	if s.keys, err = loadKeys(martPath); err != nil {
		return err
	}
	if err := s.adopt(first, stamp(first.Project())); err != nil {
		return err
	}
	withdraw, err := s.announce(martPath)
	if err != nil {
		return err
	}
	defer withdraw()
	return s.serve(ctx)
}

func (s *server) listen() (err error) {
	if s.CertFile != "" || s.KeyFile != "" {
		certificate, err := tls.LoadX509KeyPair(s.CertFile, s.KeyFile)
		if err != nil {
			return fmt.Errorf("TLS needs both --tls-cert and --tls-key, as PEM files that belong together: %w", err)
		}
		s.tls = &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS12}
	}
	if s.listener, err = net.Listen("tcp", s.Listen); err != nil {
		return fmt.Errorf("%w; choose another address with --listen", err)
	}
	if !s.address().IP.IsLoopback() && s.tls == nil {
		s.Log.Warn("listening beyond loopback without TLS, so tokens travel in the clear; give --tls-cert and --tls-key")
	}
	return nil
}

func (s *server) address() *net.TCPAddr { return s.listener.Addr().(*net.TCPAddr) }

// url is how this machine reaches the server.
func (s *server) url() string {
	address, scheme := *s.address(), "http://"
	if address.IP.IsUnspecified() {
		address.IP = net.IPv4(127, 0, 0, 1)
	}
	if s.tls != nil {
		scheme = "https://"
	}
	return scheme + address.String()
}

func (s *server) serve(ctx context.Context) error {
	web := &http.Server{
		Handler: s.guard(s.routes()), TLSConfig: s.tls, ErrorLog: slog.NewLogLogger(s.Log.Handler(), slog.LevelWarn),
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 256 << 10,
	}
	ended := make(chan error, 1)
	go func() {
		if s.tls != nil {
			ended <- web.ServeTLS(s.listener, "", "")
		} else {
			ended <- web.Serve(s.listener)
		}
	}()
	s.Ready(s.url(), s.url()+signInPath+"?token="+s.keys.sessions[operator])
	for {
		select {
		case err := <-ended:
			return err
		case <-time.After(time.Second):
			s.engine() // picks up a changed project file
		case <-ctx.Done():
			closing, cancel := context.WithTimeout(context.Background(), shutdownWait)
			defer cancel()
			if web.Shutdown(closing) != nil {
				_ = web.Close() // a client has stopped reading
			}
			for range cap(s.busy) { // no request may use the mart as it closes
				s.busy <- struct{}{}
			}
			return nil
		}
	}
}
