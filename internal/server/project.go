package server

import (
	"fmt"
	"os"
	"sync"

	"tidemark/internal/engine"
	"tidemark/internal/project"
)

// watchedProject is the engine of the last project file that was right.
type watchedProject struct {
	mu      sync.Mutex
	current *engine.Engine
	stamp   string // of the files when they were last tried
	broken  error  // why they were not taken
}

// stamp changes when a file of the project does.
func stamp(p *project.Project) (text string) {
	for _, path := range p.Files() {
		if info, err := os.Stat(path); err == nil {
			text += fmt.Sprint(info.ModTime().UnixNano(), " ", info.Size())
		}
		text += ";"
	}
	return text
}

// engine returns the engine to use, having first tried the project file if that has changed.
func (s *server) engine() *engine.Engine {
	w := &s.project
	w.mu.Lock()
	defer w.mu.Unlock()
	now := stamp(w.current.Project())
	if now == w.stamp && w.broken == nil {
		return w.current
	}
	// A broken project is tried each time, as the remedy may be a file that it does not have yet.
	next, err := engine.New(s.Dir, s.Backends)
	if err == nil {
		err = s.adopt(next, now)
	}
	if err == nil {
		s.Log.Info("the changed project is in use")
	} else if now != w.stamp {
		s.Log.Error("the changed project is broken, so the previous one keeps running", "error", err)
	}
	w.stamp, w.broken = now, err
	return w.current
}

// adopt puts a project in use.
func (s *server) adopt(next *engine.Engine, stamp string) error {
	w := &s.project
	if w.current != nil {
		if was, is := w.current.Project(), next.Project(); was.Mart != is.Mart || was.MartURL != is.MartURL || was.TimeZone != is.TimeZone || was.MemoryLimit != is.MemoryLimit {
			return project.Problemf("`mart`, `time_zone` and `memory_limit` change only when the server is started again")
		}
	}
	next, err := next.Over(s.lifetime, s.shared)
	if err != nil {
		return err
	}
	tasks, err := tasksOf(s.lifetime, next)
	if err != nil {
		return err
	}
	if w.current != nil {
		w.current.Close()
	}
	w.current, w.stamp = next, stamp
	s.scheduler.Set(s.lifetime, tasks)
	return nil
}

func (w *watchedProject) problem() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.broken
}

func (w *watchedProject) close() {
	if w.current != nil {
		w.current.Close()
	}
}
