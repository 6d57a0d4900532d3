package harness

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"strings"
	"sync"
	"time"

	"tidemark/internal/backends"
	"tidemark/internal/cli"
	"tidemark/internal/project"
)

// Server is `tidemark serve` on a project, within the test's process. While it
// runs, the project's commands and queries go through it.
type Server struct {
	*Project
	URL              string `json:"url"`
	SignIn           string `json:"sign_in"`
	Token, ReadToken string
	// Stop ends it, and requires exit code 0. The end of the test does so too.
	Stop func()

	mu  sync.Mutex
	log strings.Builder
}

// Serve starts a server on a free port of loopback.
func (p *Project) Serve(args ...string) *Server {
	p.Helper()
	s := &Server{Project: p}
	ctx, cancel := context.WithCancel(context.Background())
	ready, stdout := io.Pipe()
	code := make(chan int, 1)
	go func() {
		code <- cli.Main(ctx, append([]string{"serve", "--project", p.Dir, "--listen", "127.0.0.1:0", "--json"}, args...), stdout, serverLog{s}, backends.All())
		_ = stdout.Close()
	}()
	s.Stop = sync.OnceFunc(func() {
		if cancel(); <-code != 0 {
			p.Errorf("serve failed:\n%s", s.Printed())
		}
	})
	p.Cleanup(s.Stop)
	p.Must(json.NewDecoder(ready).Decode(s))
	go func() { _, _ = io.Copy(io.Discard, ready) }()
	defined, err := project.Load(p.Dir)
	p.Must(err)
	for name, token := range map[string]*string{".token": &s.Token, ".read-token": &s.ReadToken} {
		text, err := os.ReadFile(defined.Mart + name)
		p.Must(err)
		*token = strings.TrimSpace(string(text))
	}
	return s
}

type serverLog struct{ *Server }

func (l serverLog) Write(text []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.log.Write(text)
}

// Printed returns what the server has written to standard error.
func (s *Server) Printed() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.log.String()
}

// Request sends a request, given as "METHOD /path", with the full token and then these pairs of headers.
func (s *Server) Request(route, body string, headers ...string) (status int, answer string) {
	s.Helper()
	method, path, _ := strings.Cut(route, " ")
	request, err := http.NewRequestWithContext(s.Context(), method, s.URL+path, strings.NewReader(body))
	s.Must(err)
	request.Header.Set("Authorization", "Bearer "+s.Token)
	for i := 0; i < len(headers); i += 2 {
		if request.Header.Set(headers[i], headers[i+1]); headers[i] == "Host" {
			request.Host = headers[i+1]
		}
	}
	response, err := http.DefaultTransport.RoundTrip(request)
	s.Must(err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	s.Must(err)
	return response.StatusCode, string(text)
}

// Answers requires a status, and an answer with each of these parts.
func (s *Server) Answers(route, body string, status int, parts ...string) string {
	s.Helper()
	got, answer := s.Request(route, body)
	if got != status {
		s.Errorf("%s %.200s: status %d, want %d: %.500s", route, body, got, status, answer)
	}
	Contains(s, answer, parts...)
	return answer
}

// Eventually waits, for a minute at most, until a condition holds.
func (p *Project) Eventually(what string, holds func() bool) {
	p.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(25 * time.Millisecond) {
		if time.Now().After(deadline) {
			p.Fatalf("gave up waiting until %s", what)
		}
	}
}
