package server

import (
	"encoding/json"
	"net/http"
	"path/filepath"
	"reflect"

	"tidemark/internal/engine"
	"tidemark/internal/schedule"
)

const apiPath = "/api/v1/"

// endpoint is one route, with what its description needs.
type endpoint struct {
	method, path, summary string
	needs                 role
	request, result       reflect.Type // nil for none
	class                 engine.Class
	handle                http.HandlerFunc
}

// Info is what the console needs to know of the server.
type Info struct {
	Version  string `json:"version"`
	Project  string `json:"project"` // its folder's name
	ReadOnly bool   `json:"read_only"`
	// ProjectError says why the project file, as it is now, is not in use.
	ProjectError string `json:"project_error,omitempty"`
}

func (s *server) routes() http.Handler {
	offer(s, engine.CheckOp)
	offer(s, engine.StatusOp)
	offer(s, engine.OverviewOp)
	offer(s, engine.ExplainOp)
	offer(s, engine.LogOp)
	offer(s, engine.QueryOp)
	offer(s, engine.CubeOp)
	offer(s, engine.ExplainCubeOp)
	offer(s, engine.ListArchiveOp)
	offer(s, engine.RefreshOp)
	offer(s, engine.BackfillOp)
	offer(s, engine.VerifyOp)
	offer(s, engine.PruneOp)
	offer(s, engine.PublishOp)
	offer(s, engine.CaptureOp)
	offer(s, engine.ResetOp)
	offer(s, engine.RenameOp)
	offer(s, engine.DropOp)
	offer(s, engine.ClearArchiveOp)
	offer(s, engine.ClearLogOp)
	offer(s, engine.CountArchivesOp)
	offer(s, engine.LatestArchivedOp)
	offer(s, engine.ListCriteriaOp)
	offer(s, engine.CountOp)
	offer(s, engine.SaveCriteriaOp)
	offer(s, engine.RemoveCriteriaOp)
	offer(s, engine.AttachCriteriaOp)
	offerToOwner(s, engine.BackupOp)

	show(s, "server", "The server's version, and whether the project file is in use", s.info)
	show(s, "schedules", "Each scheduled group, with its next run", func(*http.Request) []schedule.State {
		s.engine()
		return s.scheduler.States()
	})
	show(s, "jobs", "Recent jobs, newest first, without their results", s.listJobs)
	show(s, "openapi.json", "This description", func(*http.Request) map[string]any { return s.describe() })
	job := reflect.TypeFor[Job]()
	s.endpoints = append(s.endpoints,
		endpoint{method: http.MethodGet, path: apiPath + "jobs/{id}", summary: "A job; with ?wait=true, once it has ended", needs: viewer, result: job, handle: s.showJob},
		endpoint{method: http.MethodDelete, path: apiPath + "jobs/{id}", summary: "Cancel a job, and wait until it has ended", needs: operator, result: job, handle: s.showJob},
		endpoint{method: http.MethodGet, path: "/metrics", summary: "Metrics, for Prometheus", needs: viewer, handle: s.limited(s.metrics.handler.ServeHTTP)})

	mux := http.NewServeMux()
	for _, e := range s.endpoints {
		mux.HandleFunc(e.method+" "+e.path, func(w http.ResponseWriter, r *http.Request) {
			switch {
			case roleOf(r) >= e.needs:
				e.handle(w, r)
			case e.needs == commandLine:
				refuse(w, http.StatusForbidden, "no token allows this; run the command on the server's machine, as the mart's owner")
			default:
				refuse(w, http.StatusForbidden, "this token may only read")
			}
		})
	}
	outer := http.NewServeMux() // keeps the console from answering for a wrong method or path of the API
	outer.Handle("/api/", mux)
	outer.Handle("/metrics", mux)
	outer.Handle("/", s.Console)
	return outer
}

// show offers something that the server itself knows.
func show[Result any](s *server, name, summary string, result func(*http.Request) Result) {
	s.endpoints = append(s.endpoints, endpoint{
		method: http.MethodGet, path: apiPath + name, summary: summary, needs: viewer, result: reflect.TypeFor[Result](),
		handle: s.limited(func(w http.ResponseWriter, r *http.Request) { answer(w, http.StatusOK, result(r)) }),
	})
}

func (s *server) info(r *http.Request) Info {
	return Info{s.Version, filepath.Base(s.engine().Project().Dir), roleOf(r) < operator, failureOf(s.project.problem()).Error}
}

func (s *server) listJobs(*http.Request) []Job {
	list := []Job{}
	for _, j := range s.jobs.list() {
		state := j.snapshot()
		state.Result = nil
		list = append(list, state)
	}
	return list
}

func (s *server) showJob(w http.ResponseWriter, r *http.Request) {
	j := s.jobs.find(r.PathValue("id"))
	if j == nil {
		refuse(w, http.StatusNotFound, "there is no such job, or it is too old")
		return
	}
	if r.Method == http.MethodDelete {
		j.cancel()
	}
	if r.Method == http.MethodDelete || asksToWait(r) {
		j.await(r.Context())
	}
	answer(w, http.StatusOK, j.snapshot())
}

// limited refuses a request at once while too many others are being answered.
func (s *server) limited(handle http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		select {
		case s.busy <- struct{}{}:
			defer func() { <-s.busy }()
			handle(w, r)
		default:
			refuseBusy(w)
		}
	}
}

func refuseBusy(w http.ResponseWriter) {
	w.Header().Set("Retry-After", "1")
	refuse(w, http.StatusTooManyRequests, "the server is at its limit of 32 requests or jobs at once; try again shortly")
}

func answer(w http.ResponseWriter, status int, value any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(value) // the client has gone
}

func refuse(w http.ResponseWriter, status int, message string) {
	answer(w, status, Failure{Error: message})
}
