package project

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Problem is a mistake in the project, or in how a command names its parts.
type Problem struct {
	File    string `json:"file,omitempty"`
	Line    int    `json:"line,omitempty"`
	Message string `json:"message"`

	path string
}

func (p Problem) String() string {
	switch {
	case p.Line > 0:
		return fmt.Sprintf("%s:%d: %s", p.File, p.Line, p.Message)
	case p.File != "":
		return p.File + ": " + p.Message
	}
	return p.Message
}

// Problems is an error that the user mends in the project or on the command line.
type Problems []Problem

func (ps Problems) Error() string {
	return strings.Join(names(ps, Problem.String), "\n")
}

// Problemf returns a single problem that has no place in the file.
func Problemf(format string, args ...any) Problems {
	return Problems{{Message: WithoutPasswords(fmt.Sprintf(format, args...))}}
}

// merge adds later problems in line order, but none that only follows from an
// earlier one, such as a missing key whose mistyped spelling was reported.
func (ps Problems) merge(later Problems) Problems {
	merged, faulty := slices.Clone(ps), map[string]bool{}
	for _, p := range ps {
		for path := strings.Split(p.path, pathSeparator); len(path) > 0; path = path[:len(path)-1] {
			faulty[strings.Join(path, pathSeparator)] = true
		}
	}
	for _, p := range later {
		if !faulty[p.path] {
			merged = append(merged, p)
		}
	}
	slices.SortStableFunc(merged, func(a, b Problem) int { return cmp.Compare(a.Line, b.Line) })
	return merged
}

const pathSeparator = "\x00"

// places remembers the line of each key, by its path from the top of the file.
type places struct {
	file  string
	lines map[string]int
}

func (p places) problem(path []string, message string) Problem {
	problem := Problem{File: p.file, Message: message, path: strings.Join(path, pathSeparator)}
	if len(path) > 0 {
		problem.Message = strings.Join(path, ".") + ": " + message
	}
	problem.Message = WithoutPasswords(problem.Message)
	for ; len(path) > 0 && problem.Line == 0; path = path[:len(path)-1] {
		problem.Line = p.lines[strings.Join(path, pathSeparator)]
	}
	return problem
}

// Problem places a message at a key of the file, such as "tables", "orders", "key".
func (p *Project) Problem(message string, path ...string) Problem {
	return p.places.problem(path, p.Conceal(message))
}
